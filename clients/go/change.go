package delayq

import (
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	pb "delayq/v1"
)

// Change says what [Client.Update] changes. A field that is nil leaves its part of the message as it is, and one that is
// empty clears it. Give a body, Headers or both. The body is one of Text, Data and JSON.
type Change struct {
	// Text is a pointer, such as new("paid"), so that an empty text differs from none.
	Text *string
	Data []byte
	// JSON is encoded with [encoding/json.Marshal].
	JSON any
	// Headers take the place of all the message's headers.
	Headers map[string]string
}

func (c *Change) request(queue, id string, given options) (*pb.UpdateRequest, error) {
	// Without a mask, the server would take empty headers to mean that they stay.
	mask := &fieldmaskpb.FieldMask{}
	request := &pb.UpdateRequest{Queue: queue, Id: id, IfUid: given.ifUID, Headers: c.Headers, UpdateMask: mask}
	text, err := bodyText(c.Text, c.Data, c.JSON)
	if err != nil {
		return nil, err
	}
	if text != nil {
		request.Body = &pb.UpdateRequest_Text{Text: *text}
	} else if c.Data != nil {
		request.Body = &pb.UpdateRequest_Data{Data: c.Data}
	}
	if request.Body != nil {
		mask.Paths = append(mask.Paths, "body")
	}
	if c.Headers != nil {
		mask.Paths = append(mask.Paths, "headers")
	}
	return request, require(len(mask.Paths) > 0, "give a body or headers to change")
}
