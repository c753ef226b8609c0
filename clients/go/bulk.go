package delayq

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "delayq/v1"
)

// Result is the value or the error of one item in a call on many.
type Result[T any] struct {
	Value T
	Err   error
}

// ScheduleAll schedules any number of messages, and returns a result for each, in order. The error is the first of
// their errors. The other messages are scheduled even so.
func (c *Client) ScheduleAll(ctx context.Context, queue string, messages []NewMessage) ([]Result[Scheduled], error) {
	results := make([]Result[Scheduled], len(messages))
	requests := make([]*pb.ScheduleRequest, len(messages))
	for index := range messages {
		requests[index], results[index].Err = messages[index].request(queue)
	}
	ctx, end := traceSchedule(ctx, queue, requests...)
	entries := make([]entry, len(messages))
	var unsent []int
	for index := range messages {
		if results[index].Err == nil {
			entries[index], results[index].Err = newEntry(requests[index])
		}
		if results[index].Err == nil {
			unsent = append(unsent, index)
		}
	}
	for len(unsent) > 0 {
		request, count := fillBatch(unsent, func(index int) entry { return entries[index] })
		repeatable := !slices.ContainsFunc(unsent[:count], func(index int) bool { return !entries[index].repeatable })
		batch, batchErr := call(ctx, c, c.Stub.ScheduleBatch, request, repeatable)
		for position, index := range unsent[:count] {
			response, err := resultAt(batch, batchErr, position)
			if results[index].Err = err; err == nil {
				results[index].Value = scheduled(response, &messages[index])
			}
		}
		unsent = unsent[count:]
	}
	err := firstError(results)
	end(err)
	return results, err
}

// CancelAll cancels any number of messages, and returns a result for each, in order. The error is the first of their
// errors.
func (c *Client) CancelAll(ctx context.Context, queue string, ids []string) ([]Result[CancelOutcome], error) {
	results := make([]Result[CancelOutcome], 0, len(ids))
	for batch := range slices.Chunk(ids, maxBatch) {
		response, err := call(ctx, c, c.Stub.CancelBatch, &pb.CancelBatchRequest{Queue: queue, Ids: batch}, false)
		for index := range batch {
			result := Result[CancelOutcome]{Err: err}
			if err == nil {
				result.Value = cancelOutcome(response.Outcomes[index])
			}
			results = append(results, result)
		}
	}
	return results, firstError(results)
}

func firstError[T any](results []Result[T]) error {
	for index, result := range results {
		if result.Err != nil {
			return fmt.Errorf("item %d: %w", index, result.Err)
		}
	}
	return nil
}

// CancelledByTag counts the messages that [Client.CancelByTag] removed.
type CancelledByTag struct {
	Cancelled uint64
	// Interrupted counts those that a worker may have seen. InterruptedMessages lists up to 1,000 of them.
	Interrupted         uint64
	InterruptedMessages []*pb.MessageRef
}

// CancelByTag cancels every message with the tag. The queues are names, or patterns such as "mail.*". If a named
// queue does not exist, the error is [ErrNotFound]. With any error, the counts are of the work that was done.
func (c *Client) CancelByTag(ctx context.Context, queues []string, tag string) (CancelledByTag, error) {
	var total CancelledByTag
	request := &pb.CancelByTagRequest{Queues: queues, Tag: tag}
	for {
		step, err := call(ctx, c, c.Stub.CancelByTag, request, false)
		if err != nil {
			return total, err
		}
		total.Cancelled += step.Cancelled
		total.Interrupted += step.Interrupted
		listed := append(total.InterruptedMessages, step.InterruptedMessages...)
		total.InterruptedMessages = listed[:min(len(listed), maxBatch)]
		if request.ResumeToken = step.ResumeToken; step.ResumeToken != "" {
			continue
		}
		if len(step.MissingQueues) > 0 {
			err = &Error{codes.NotFound, "there is no queue " + step.MissingQueues[0]}
		}
		return total, err
	}
}

// PurgeFilter chooses messages. Give at least one field. A message must match both if both are given.
type PurgeFilter struct {
	Group string
	Tag   string
}

// Purge removes the messages of a group or with a tag, and returns how many. It needs the right admin.
func (c *Client) Purge(ctx context.Context, queue string, filter PurgeFilter) (uint64, error) {
	if filter == (PurgeFilter{}) {
		return 0, invalid("give a group or a tag")
	}
	request := &pb.PurgeRequest{
		Queue: queue, Filter: &pb.MessageFilter{Group: filter.Group, Tag: filter.Tag}, TimeLimit: durationpb.New(time.Second),
	}
	var total uint64
	for {
		step, err := call(ctx, c, c.Admin.Purge, request, false)
		total += step.GetCount()
		if request.ResumeToken = step.GetResumeToken(); request.ResumeToken == "" {
			return total, err
		}
	}
}

// ReplayFilter chooses done messages. Give at least one field. A message must match all that are given.
type ReplayFilter struct {
	// Group and Tag are pointers, such as new("shop-7"), so that an empty one is an error and does not widen the replay.
	Group *string
	Tag   *string
	// DueFrom is included, and DueTo is not. A zero time sets no bound.
	DueFrom time.Time
	DueTo   time.Time
}

func (f ReplayFilter) proto() (*pb.MessageFilter, error) {
	if f.Group == nil && f.Tag == nil && f.DueFrom.IsZero() && f.DueTo.IsZero() {
		return nil, invalid("give a group, a tag or a due time")
	}
	if f.Group != nil && *f.Group == "" || f.Tag != nil && *f.Tag == "" {
		return nil, invalid("a group or a tag must not be empty")
	}
	filter := &pb.MessageFilter{State: pb.State_STATE_DONE}
	if f.Group != nil {
		filter.Group = *f.Group
	}
	if f.Tag != nil {
		filter.Tag = *f.Tag
	}
	if !f.DueFrom.IsZero() {
		filter.DueAfter = timestamppb.New(f.DueFrom)
	}
	if !f.DueTo.IsZero() {
		filter.DueBefore = timestamppb.New(f.DueTo)
	}
	return filter, nil
}

// Replay schedules acknowledged messages again, with the same id and uid, and returns how many. It needs the right
// admin, and the queue's keep_done and keep_done_bodies. With an error, the count may be too low.
func (c *Client) Replay(ctx context.Context, queue string, filter ReplayFilter) (uint64, error) {
	chosen, err := filter.proto()
	if err != nil {
		return 0, err
	}
	request := &pb.RedriveRequest{Queue: queue, Filter: chosen, TimeLimit: durationpb.New(time.Second)}
	var total uint64
	for {
		step, err := call(ctx, c, c.Admin.Redrive, request, false)
		total += step.GetCount()
		if request.ResumeToken = step.GetResumeToken(); request.ResumeToken == "" {
			return total, err
		}
	}
}
