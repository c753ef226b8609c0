package delayq

import (
	"context"
	"errors"
	"net"
	"runtime"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "delayq/v1"
)

// scripted is a server that reports each request's ids, and answers it when the test says how.
type scripted struct {
	pb.UnimplementedDelayQueueServer
	requests chan []string
	replies  chan error
}

func (s *scripted) Schedule(_ context.Context, request *pb.ScheduleRequest) (*pb.ScheduleResponse, error) {
	s.requests <- []string{request.Id}
	return &pb.ScheduleResponse{Id: request.Id}, <-s.replies
}

func (s *scripted) ScheduleBatch(_ context.Context, batch *pb.ScheduleBatchRequest) (*pb.ScheduleBatchResponse, error) {
	response, ids := &pb.ScheduleBatchResponse{}, []string{}
	for _, request := range batch.Requests {
		result := &pb.ScheduleResult{Result: &pb.ScheduleResult_Response{Response: &pb.ScheduleResponse{Id: request.Id}}}
		if ids = append(ids, request.Id); request.Id == "bad" {
			result.Result = &pb.ScheduleResult_Error{Error: &pb.Error{Code: int32(codes.InvalidArgument)}}
		}
		response.Results = append(response.Results, result)
	}
	s.requests <- ids
	return response, <-s.replies
}

func TestMergedCallsKeepTheirOrderResultDeadlineAndRetries(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, script := grpc.NewServer(), &scripted{requests: make(chan []string), replies: make(chan error)}
	pb.RegisterDelayQueueServer(server, script)
	go server.Serve(listener)
	defer server.Stop()
	client, _ := NewClient(Config{Server: listener.Addr().String(), Timeout: time.Minute})
	defer client.Close()

	results := map[string]chan error{}
	start := func(ctx context.Context, id string, onConflict OnConflict) {
		result := make(chan error, 1)
		results[id] = result
		go func() {
			_, err := client.Schedule(ctx, "q", NewMessage{Due: After(0), ID: id, OnConflict: onConflict})
			result <- err
		}()
		for waiting := -1; waiting < len(results)-1; runtime.Gosched() {
			client.merger.mu.Lock()
			if calls, isUnderWay := client.merger.waiting["q"]; isUnderWay {
				waiting = len(calls)
			}
			client.merger.mu.Unlock()
		}
	}
	expect := func(reply error, ids ...string) {
		if got := <-script.requests; !slices.Equal(got, ids) {
			t.Errorf("got the request %v, want %v", got, ids)
		}
		script.replies <- reply
	}
	impatient, leave := context.WithCancel(t.Context())
	start(t.Context(), "first", ConflictKeep)
	start(t.Context(), "second", ConflictKeep)
	start(impatient, "left", ConflictKeep)
	start(t.Context(), "replacing", ConflictReplace)
	start(t.Context(), "bad", ConflictKeep)
	leave()
	if err := <-results["left"]; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v for the call that left", err)
	}
	expect(nil, "first")
	expect(status.Error(codes.Unavailable, ""), "second", "replacing", "bad")
	expect(nil, "second", "bad")
	for id, want := range map[string]error{"first": nil, "second": nil, "replacing": ErrUnavailable, "bad": ErrInvalidArgument} {
		if got := <-results[id]; !errors.Is(got, want) {
			t.Errorf("got %v for %s, want %v", got, id, want)
		}
	}
}

func TestARetryThatFindsItsOwnFirstTryIsNotReportedAsKept(t *testing.T) {
	kept := &pb.ScheduleResponse{Outcome: pb.ScheduleOutcome_SCHEDULE_OUTCOME_KEPT}
	for want, message := range map[ScheduleOutcome]NewMessage{
		Created:  {Due: After(0)},
		Appended: {Due: After(0), Digest: &Digest{Key: "k"}},
		Kept:     {Due: After(0), Digest: &Digest{Key: "k"}, ID: "a"},
	} {
		request, _ := message.request("q")
		if got := scheduled(kept, &message).Outcome; got != want || !isRepeatable(request) {
			t.Errorf("got %s, want %s; the request is repeatable: %t", got, want, isRepeatable(request))
		}
	}
}
