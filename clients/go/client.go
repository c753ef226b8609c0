package delayq

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc"

	pb "delayq/v1"
)

// Client is a connection to a server, which it opens when first used. Make one, and share it between goroutines.
type Client struct {
	// Stub and Admin are the generated clients of both services, which send the token too.
	Stub  pb.DelayQueueClient
	Admin pb.AdminClient

	connection *grpc.ClientConn
	proxyNote  string
	timeout    time.Duration
	merger     merger
}

// NewClient fails only if the configuration is wrong.
func NewClient(config Config) (*Client, error) {
	connection, proxyNote, err := connect(config)
	if err != nil {
		return nil, err
	}
	client := &Client{
		Stub: pb.NewDelayQueueClient(connection), Admin: pb.NewAdminClient(connection),
		connection: connection, proxyNote: proxyNote, timeout: cmp.Or(config.Timeout, 10*time.Second),
	}
	client.merger = merger{client: client, waiting: map[string][]*waitingCall{}}
	return client, nil
}

// Close ends the connection. Stop the client's workers first.
func (c *Client) Close() error { return c.connection.Close() }

// Schedule stores a message until it is due. Concurrent calls on one queue share a request.
func (c *Client) Schedule(ctx context.Context, queue string, message NewMessage) (Scheduled, error) {
	request, err := message.request(queue)
	if err != nil {
		return Scheduled{}, err
	}
	ctx, end := traceSchedule(ctx, queue, request)
	response, err := c.merger.schedule(ctx, request)
	if end(err); err != nil {
		return Scheduled{}, err
	}
	return scheduled(response, &message), nil
}

// Option narrows a call on one message.
type Option func(*options)

type options struct {
	ifUID       string
	giveUpPlace bool
}

// IfUID makes a call act only on the message with this uid, and not on a later one with the same id.
func IfUID(uid string) Option { return func(o *options) { o.ifUID = uid } }

// GiveUpPlace makes Reschedule let the rest of an ordered group pass its first message.
func GiveUpPlace() Option { return func(o *options) { o.giveUpPlace = true } }

func collect(given []Option) (all options) {
	for _, option := range given {
		option(&all)
	}
	return all
}

// Cancel removes a message, and says whether a worker may have seen it.
func (c *Client) Cancel(ctx context.Context, queue, id string, options ...Option) (CancelOutcome, error) {
	request := &pb.CancelRequest{Queue: queue, Id: id, IfUid: collect(options).ifUID}
	response, err := call(ctx, c, c.Stub.Cancel, request, false)
	if err != nil {
		return "", err
	}
	return cancelOutcome(response.Outcome), nil
}

func rescheduleRequest(queue, id string, due Due, given options) *pb.RescheduleRequest {
	request := &pb.RescheduleRequest{Queue: queue, Id: id, IfUid: given.ifUID, GiveUpPlace: given.giveUpPlace}
	switch {
	case due.delay != nil:
		request.Due = &pb.RescheduleRequest_Delay{Delay: due.delay}
	case due.at != nil:
		request.Due = &pb.RescheduleRequest_DueTime{DueTime: due.at}
	default:
		request.Due = &pb.RescheduleRequest_When{When: due.when}
	}
	return request
}

// Reschedule moves a scheduled message, and returns its new due time.
func (c *Client) Reschedule(ctx context.Context, queue, id string, due Due, options ...Option) (time.Time, error) {
	response, err := call(ctx, c, c.Stub.Reschedule, rescheduleRequest(queue, id, due, collect(options)), false)
	if err != nil {
		return time.Time{}, err
	}
	return response.DueTime.AsTime(), nil
}

// Update changes the body, the headers or both of a scheduled, held or dead message, and returns its due time, which
// stays as it was. It is not retried.
func (c *Client) Update(ctx context.Context, queue, id string, change Change, options ...Option) (time.Time, error) {
	request, err := change.request(queue, id, collect(options))
	if err != nil {
		return time.Time{}, err
	}
	response, err := call(ctx, c, c.Stub.Update, request, false)
	if err != nil {
		return time.Time{}, err
	}
	return response.DueTime.AsTime(), nil
}

// Hold stops a scheduled message's countdown, and returns the time that remains.
func (c *Client) Hold(ctx context.Context, queue, id string, options ...Option) (time.Duration, error) {
	response, err := call(ctx, c, c.Stub.Hold, &pb.HoldRequest{Queue: queue, Id: id, IfUid: collect(options).ifUID}, true)
	return response.GetRemaining().AsDuration(), err
}

// Resume restarts a held message's countdown, and returns its due time.
func (c *Client) Resume(ctx context.Context, queue, id string, options ...Option) (time.Time, error) {
	request := &pb.ResumeRequest{Queue: queue, Id: id, IfUid: collect(options).ifUID}
	response, err := call(ctx, c, c.Stub.Resume, request, true)
	if err != nil {
		return time.Time{}, err
	}
	return response.DueTime.AsTime(), nil
}

// Get looks at a message without consuming it. If there is none, the error is [ErrNotFound].
func (c *Client) Get(ctx context.Context, queue, id string) (*Message, error) {
	response, err := call(ctx, c, c.Stub.Get, &pb.GetRequest{Queue: queue, Id: id}, true)
	if err != nil {
		return nil, err
	}
	return newMessage(response.Message), nil
}

// History returns the last 50 events under an id, oldest first. The queue must have keep_history.
func (c *Client) History(ctx context.Context, queue, id string) ([]*pb.Event, error) {
	response, err := call(ctx, c, c.Stub.GetHistory, &pb.GetHistoryRequest{Queue: queue, Id: id}, true)
	return response.GetEvents(), err
}
