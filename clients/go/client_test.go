package delayq_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"delayq"
	"delayq/delayqtest"
	pb "delayq/v1"
)

var inAnHour = delayq.After(time.Hour)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMessageIsScheduledMovedHeldAndCancelled(t *testing.T) {
	client, ctx := delayqtest.Start(t).Client, t.Context()
	settings := &pb.QueueSettings{KeepHistory: day}
	must(client.Admin.CreateQueue(ctx, &pb.CreateQueueRequest{Queue: "q", Settings: settings}))
	message := delayq.NewMessage{Due: inAnHour, ID: "a", JSON: map[string]int{"order": 42}, Tags: []string{"t"}}
	first := must(client.Schedule(ctx, "q", message))
	equal(t, first.Outcome, delayq.Created)
	equal(t, must(client.Schedule(ctx, "q", message)).Outcome, delayq.Kept)

	at := first.DueTime.Add(time.Hour)
	equal(t, must(client.Reschedule(ctx, "q", "a", delayq.At(at))), at)
	equal(t, must(client.Hold(ctx, "q", "a")).Round(time.Hour), 2*time.Hour)
	found := must(client.Get(ctx, "q", "a"))
	equal(t, []any{found.State, found.Text(), found.Tags}, []any{delayq.StateHeld, `{"order":42}`, []string{"t"}})
	equal(t, must(client.Resume(ctx, "q", "a")).After(at), true)

	other := must(client.Schedule(ctx, "q", delayq.NewMessage{Due: inAnHour}))
	equal(t, must(client.Cancel(ctx, "q", "a", delayq.IfUID(other.UID))), delayq.NotFound)
	equal(t, must(client.Cancel(ctx, "q", "a", delayq.IfUID(first.UID))), delayq.Cancelled)
	equal(t, len(must(client.History(ctx, "q", "a"))), 5)
	_, err := client.Get(ctx, "q", "a")
	is(t, err, delayq.ErrNotFound)
}

func TestUpdateChangesOnlyWhatIsGiven(t *testing.T) {
	client, ctx := delayqtest.Start(t).Client, t.Context()
	message := delayq.NewMessage{Due: inAnHour, ID: "a", Text: "old", Headers: map[string]string{"h": "v"}}
	first := must(client.Schedule(ctx, "q", message))
	for _, step := range []struct {
		change delayq.Change
		want   string
	}{
		{delayq.Change{Text: new("new")}, "new map[h:v]"},
		{delayq.Change{Headers: map[string]string{"i": "w"}}, "new map[i:w]"},
		{delayq.Change{Text: new("")}, " map[i:w]"},
		{delayq.Change{JSON: 7, Headers: map[string]string{}}, "7 map[]"},
		{delayq.Change{Data: []byte{}}, " map[]"},
	} {
		equal(t, must(client.Update(ctx, "q", "a", step.change, delayq.IfUID(first.UID))), first.DueTime)
		found := must(client.Get(ctx, "q", "a"))
		equal(t, fmt.Sprintf("%s %v", found.Text(), found.Headers), step.want)
	}
	other := must(client.Schedule(ctx, "q", delayq.NewMessage{Due: inAnHour}))
	_, err := client.Update(ctx, "q", "a", delayq.Change{JSON: 1}, delayq.IfUID(other.UID))
	is(t, err, delayq.ErrNotFound)
}

func TestWrongChangesAreRefused(t *testing.T) {
	client, outbox := delayqtest.Start(t).Client, delayq.Outbox{Dialect: delayq.Postgres}
	for _, change := range []delayq.Change{
		{}, {Text: new(""), JSON: 1}, {Data: make([]byte, 1<<20+1)},
		{Headers: map[string]string{"h": strings.Repeat("v", 16<<10)}},
	} {
		_, err := client.Update(t.Context(), "q", "a", change)
		is(t, err, delayq.ErrInvalidArgument)
		is(t, outbox.Update(t.Context(), nil, "q", "a", change), delayq.ErrInvalidArgument)
	}
}

func TestWrongMessagesAreRefused(t *testing.T) {
	client := delayqtest.Start(t).Client
	for _, message := range []delayq.NewMessage{
		{}, {Due: delayq.At(time.Time{})}, {Due: inAnHour, Text: "a", JSON: 1}, {Due: inAnHour, Text: "\xff"},
		{Due: inAnHour, JSON: func() {}}, {Due: inAnHour, Priority: 9},
	} {
		_, err := client.Schedule(t.Context(), "q", message)
		is(t, err, delayq.ErrInvalidArgument)
	}
}

func TestCallsOnManyMessagesGiveAResultForEach(t *testing.T) {
	client, ctx := delayqtest.Start(t).Client, t.Context()
	var messages []delayq.NewMessage
	var ids []string
	for n := range 2500 {
		ids = append(ids, fmt.Sprint(n))
		messages = append(messages, delayq.NewMessage{Due: inAnHour, ID: ids[n], Tags: []string{fmt.Sprint(n % 2)}})
	}
	messages[7].Text, messages[1200].Priority = "\xff", 9
	results, err := client.ScheduleAll(ctx, "q", messages)
	is(t, err, delayq.ErrInvalidArgument)
	for n, result := range results {
		equal(t, result.Value.ID == ids[n], n != 7 && n != 1200)
	}
	equal(t, must(client.CancelAll(ctx, "q", ids[:1500]))[1499].Value, delayq.Cancelled)
	equal(t, must(client.Purge(ctx, "q", delayq.PurgeFilter{Tag: "0"})), uint64(500))
	total, err := client.CancelByTag(ctx, []string{"q", "misspelt"}, "1")
	is(t, err, delayq.ErrNotFound)
	equal(t, total.Cancelled, uint64(500))
}

func TestDoneMessagesAreReplayed(t *testing.T) {
	sandbox, ctx := delayqtest.Start(t), t.Context()
	client, settings := sandbox.Client, &pb.QueueSettings{KeepDone: day, KeepDoneBodies: new(true)}
	must(client.Admin.CreateQueue(ctx, &pb.CreateQueueRequest{Queue: "q", Settings: settings}))
	var due []time.Time
	for n, id := range []string{"a", "b", "c", "d", "e"} {
		message := delayq.NewMessage{Due: delayq.After(time.Duration(n+1) * time.Minute), Text: id, Group: id, Tags: []string{id}}
		due = append(due, must(client.Schedule(ctx, "q", message)).DueTime)
	}
	seen := make(chan string, 20)
	sandbox.StartWorker("q", func(_ context.Context, message *delayq.Message) error {
		seen <- message.Text()
		return nil
	}, delayq.WorkerConfig{})
	sandbox.Advance(time.Hour)
	equal(t, <-seen+<-seen+<-seen+<-seen+<-seen, "abcde")

	for want, filter := range map[string]delayq.ReplayFilter{
		"a": {Group: new("a")}, "b": {Tag: new("b")}, "d": {DueFrom: due[3], DueTo: due[4]},
	} {
		equal(t, must(client.Replay(ctx, "q", filter)), uint64(1))
		equal(t, <-seen, want)
	}
	for _, filter := range []delayq.ReplayFilter{{}, {Group: new(""), DueTo: due[4]}, {Group: new("c"), Tag: new("")}} {
		_, err := client.Replay(ctx, "q", filter)
		is(t, err, delayq.ErrInvalidArgument)
	}
}

func TestADeadLetterIsCopiedToTheQueueInItsSettings(t *testing.T) {
	sandbox, ctx := delayqtest.Start(t), t.Context()
	settings := &pb.QueueSettings{CopyDeadTo: "alerts"}
	must(sandbox.Client.Admin.CreateQueue(ctx, &pb.CreateQueueRequest{Queue: "q", Settings: settings}))
	must(sandbox.Client.Schedule(ctx, "q", delayq.NewMessage{Due: delayq.After(0), ID: "a"}))
	sandbox.StartWorker("q", func(context.Context, *delayq.Message) error { return delayq.GiveUp(nil) }, delayq.WorkerConfig{})
	pulled := must(sandbox.Client.Stub.Pull(ctx, &pb.PullRequest{Queue: "alerts", Wait: durationpb.New(time.Minute)}))
	equal(t, pulled.Deliveries[0].Message.Headers["delayq-dead-id"], "a")
}

func TestAnEndedContextIsTheError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := delayqtest.Start(t).Client.Schedule(ctx, "q", delayq.NewMessage{Due: inAnHour})
	is(t, err, context.Canceled)
}
