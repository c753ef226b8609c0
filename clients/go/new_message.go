package delayq

import (
	"crypto/rand"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "delayq/v1"
)

// Due says when a message falls due. [After], [At] and [When] make one.
type Due struct {
	delay *durationpb.Duration
	at    *timestamppb.Timestamp
	when  string
}

// After counts a delay from now, on Redis's clock.
func After(delay time.Duration) Due { return Due{delay: durationpb.New(delay)} }

// At gives an instant. A past one means now.
func At(instant time.Time) Due { return Due{at: timestamppb.New(instant)} }

// When gives a delay such as "15m" or "15d", or an RFC 3339 time.
func When(text string) Due { return Due{when: text} }

// OnConflict says what Schedule does when the id is taken.
type OnConflict int32

const (
	// ConflictKeep keeps the existing message, unless it is a dead letter. It is the default.
	ConflictKeep = OnConflict(pb.OnConflict_ON_CONFLICT_KEEP)
	// ConflictReplace replaces it, as for a debounce.
	ConflictReplace = OnConflict(pb.OnConflict_ON_CONFLICT_REPLACE)
	// ConflictEarliest replaces it, unless it is due no later than the new one.
	ConflictEarliest = OnConflict(pb.OnConflict_ON_CONFLICT_EARLIEST)
	// ConflictFail fails with [ErrAlreadyExists].
	ConflictFail = OnConflict(pb.OnConflict_ON_CONFLICT_FAIL)
)

// RetryPolicy gives the waits between attempts. By default there is one attempt more than there are waits.
type RetryPolicy struct {
	Delays      []time.Duration
	MaxAttempts uint32
	// Jitter lengthens each wait by a random share of itself, up to this fraction.
	Jitter *float64
}

// Window gives the hours in which a message may be delivered.
type Window struct {
	// TimeZone is an IANA name such as "Europe/Berlin".
	TimeZone string
	// Open has entries such as "Mon-Fri 09:00-17:00".
	Open []string
	// ClosedDates has local dates such as "2027-01-01".
	ClosedDates []string
}

// Digest names the digest that a message is added to. A digest is one message that collects items.
type Digest struct {
	// Key is 1 to 200 bytes. Each key has at most one open digest.
	Key string
	// MaxItems makes the digest due at once when it has this many. It is at most 1,000, and 100 by default.
	MaxItems uint32
}

// NewMessage is a message to schedule. Only Due is required. Give at most one of Text, Data and JSON.
type NewMessage struct {
	Due Due
	// ID is what Cancel needs, and makes a repeated call harmless. The default is a random one.
	ID   string
	Text string
	Data []byte
	// JSON is encoded with [json.Marshal].
	JSON       any
	Headers    map[string]string
	OnConflict OnConflict
	// Retry replaces the queue's policy.
	Retry *RetryPolicy
	// ExpireAfter drops the message if it is still waiting this long past its due time.
	ExpireAfter time.Duration
	// Jitter adds a random delay of up to this.
	Jitter time.Duration
	Group  string
	// Priority is from -2 to 2. Among messages that are due, a higher one goes first.
	Priority int32
	Tags     []string
	Window   *Window
	// CountOpenTime makes the delay count only the open hours of Window.
	CountOpenTime bool
	// MaxDelay bounds a debounce or a digest, so it needs [ConflictReplace] or Digest.
	MaxDelay time.Duration
	// Digest adds the body and headers as an item to a digest. ID then names the item. Do not give OnConflict with it.
	Digest *Digest
}

func (m *NewMessage) request(queue string) (*pb.ScheduleRequest, error) {
	request := &pb.ScheduleRequest{
		Queue: queue, Id: m.ID, Headers: m.Headers, OnConflict: pb.OnConflict(m.OnConflict), Retry: m.Retry.proto(),
		ExpireAfter: unlessZero(m.ExpireAfter), Jitter: unlessZero(m.Jitter), MaxDelay: unlessZero(m.MaxDelay),
		Group: m.Group, Priority: m.Priority, Tags: m.Tags, CountOpenTime: m.CountOpenTime,
	}
	if m.ID == "" {
		request.Id = rand.Text()
		// A queue that is partitioned by group needs the group at the start of the id.
		if m.Group != "" {
			request.Id = m.Group + "/" + request.Id
		}
	}
	switch {
	case m.Due.delay != nil:
		request.Due = &pb.ScheduleRequest_Delay{Delay: m.Due.delay}
	case m.Due.at != nil:
		request.Due = &pb.ScheduleRequest_DueTime{DueTime: m.Due.at}
	case m.Due.when != "":
		request.Due = &pb.ScheduleRequest_When{When: m.Due.when}
	default:
		return nil, invalid("set Due with After, At or When")
	}
	if m.Window != nil {
		request.Window = &pb.Window{TimeZone: m.Window.TimeZone, Open: m.Window.Open, ClosedDates: m.Window.ClosedDates}
	}
	if m.Digest != nil {
		if m.OnConflict != 0 {
			return nil, invalid("OnConflict cannot be given with Digest")
		}
		request.Digest = &pb.Digest{Key: m.Digest.Key, MaxItems: m.Digest.MaxItems}
	}
	return request, m.setBody(request)
}

func (m *NewMessage) setBody(request *pb.ScheduleRequest) error {
	var given *string
	if m.Text != "" {
		given = &m.Text
	}
	text, err := bodyText(given, m.Data, m.JSON)
	if text != nil {
		request.Body = &pb.ScheduleRequest_Text{Text: *text}
	} else if m.Data != nil {
		request.Body = &pb.ScheduleRequest_Data{Data: m.Data}
	}
	return err
}

// bodyText checks that there is at most one body, and returns it if it is text or JSON.
func bodyText(text *string, data []byte, value any) (*string, error) {
	switch hasText, hasData, hasJSON := text != nil, data != nil, value != nil; {
	case hasText && hasData || hasJSON && (hasText || hasData):
		return nil, invalid("give only one of Text, Data and JSON")
	case hasJSON:
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, invalid("the body cannot be encoded: %v", err)
		}
		return new(string(encoded)), nil
	}
	return text, nil
}

func (r *RetryPolicy) proto() *pb.RetryPolicy {
	if r == nil {
		return nil
	}
	policy := &pb.RetryPolicy{MaxAttempts: r.MaxAttempts, Jitter: r.Jitter}
	for _, delay := range r.Delays {
		policy.Delays = append(policy.Delays, durationpb.New(delay))
	}
	return policy
}

func unlessZero(duration time.Duration) *durationpb.Duration {
	if duration == 0 {
		return nil
	}
	return durationpb.New(duration)
}
