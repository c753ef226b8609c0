package delayq

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "delayq/v1"
)

// ScheduleOutcome says what Schedule did.
type ScheduleOutcome string

const (
	// Created means that the id was free, or that the item opened a digest.
	Created ScheduleOutcome = "created"
	// Kept means that the id was taken, and nothing was stored.
	Kept ScheduleOutcome = "kept"
	// Replaced means that the new message took the place of another.
	Replaced ScheduleOutcome = "replaced"
	// Appended means that the item was added to a digest that was already open.
	Appended ScheduleOutcome = "appended"
)

// Scheduled describes the message that stands after a Schedule. For an item, that is its digest.
type Scheduled struct {
	ID      string
	UID     string
	DueTime time.Time
	Outcome ScheduleOutcome
}

func scheduled(response *pb.ScheduleResponse, message *NewMessage) Scheduled {
	outcome := ScheduleOutcome(word(response.Outcome, "SCHEDULE_OUTCOME_"))
	// An id that was chosen here can only have been taken by an earlier try of the same call.
	if message.ID == "" && outcome == Kept {
		outcome = Created
		if message.Digest != nil {
			outcome = Appended
		}
	}
	return Scheduled{response.Id, response.Uid, response.DueTime.AsTime(), outcome}
}

// CancelOutcome says what Cancel found.
type CancelOutcome string

const (
	// Cancelled means that no worker has seen the message, and none will.
	Cancelled CancelOutcome = "cancelled"
	// Interrupted means that it was removed, but that a worker may have seen it.
	Interrupted CancelOutcome = "interrupted"
	// AlreadyDone means that it was acknowledged, within the queue's keep_done.
	AlreadyDone CancelOutcome = "already_done"
	// NotFound means that it never existed, or has ended.
	NotFound CancelOutcome = "not_found"
)

func cancelOutcome(outcome pb.CancelOutcome) CancelOutcome {
	return CancelOutcome(word(outcome, "CANCEL_OUTCOME_"))
}

// State says where a message is in its life.
type State string

// The states. A queue remembers done and cancelled messages only with keep_done.
const (
	StateScheduled State = "scheduled"
	StateLeased    State = "leased"
	StateHeld      State = "held"
	StateDead      State = "dead"
	StateDone      State = "done"
	StateCancelled State = "cancelled"
)

// Message is a stored message.
type Message struct {
	Queue string
	ID    string
	// UID differs for each use of the id, and stays the same through retries.
	UID     string
	Headers map[string]string
	Group   string
	Tags    []string
	DueTime time.Time
	State   State
	// Attempt counts deliveries, a running one included.
	Attempt   int
	LastError string
	// DigestKey and Items are set only for a digest, which has no body or headers of its own. The items are in order
	// of acceptance.
	DigestKey string
	Items     []Item
	// Proto has all its fields.
	Proto *pb.Message
}

func newMessage(m *pb.Message) *Message {
	return &Message{
		Queue: m.Queue, ID: m.Id, UID: m.Uid, Headers: m.Headers, Group: m.Group, Tags: m.Tags,
		DueTime: m.DueTime.AsTime(), State: State(word(m.State, "STATE_")), Attempt: int(m.Attempt),
		LastError: m.LastError, DigestKey: m.DigestKey, Items: newItems(m.Items), Proto: m,
	}
}

// Data returns the body as bytes, however it was sent.
func (m *Message) Data() []byte { return dataOf(m.Proto) }

// Text returns the body as text, however it was sent.
func (m *Message) Text() string { return textOf(m.Proto) }

// JSON decodes the body with [json.Unmarshal]. It fails for a digest, whose bodies are in its items.
func (m *Message) JSON(into any) error {
	if m.DigestKey != "" {
		return errors.New("delayq: the message is a digest, so read its Items instead of its body")
	}
	return json.Unmarshal(m.Data(), into)
}

// Item is one of the things that a digest has collected.
type Item struct {
	// ID is that of the message that added it.
	ID         string
	Headers    map[string]string
	CreateTime time.Time
	// Proto has all its fields.
	Proto *pb.Item
}

func newItems(protos []*pb.Item) (items []Item) {
	for _, i := range protos {
		items = append(items, Item{ID: i.Id, Headers: i.Headers, CreateTime: i.CreateTime.AsTime(), Proto: i})
	}
	return items
}

// Data returns the body as bytes, however it was sent.
func (i Item) Data() []byte { return dataOf(i.Proto) }

// Text returns the body as text, however it was sent.
func (i Item) Text() string { return textOf(i.Proto) }

// JSON decodes the body with [json.Unmarshal].
func (i Item) JSON(into any) error { return json.Unmarshal(i.Data(), into) }

// withBody is a generated type whose body is either text or bytes.
type withBody interface {
	GetText() string
	GetData() []byte
}

func dataOf(source withBody) []byte {
	if text := source.GetText(); text != "" {
		return []byte(text)
	}
	return source.GetData()
}

func textOf(source withBody) string { return source.GetText() + string(source.GetData()) }

func word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}
