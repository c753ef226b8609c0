package delayq_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"delayq"
	"delayq/delayqtest"
)

func TestAHandlerGetsTheItemsOfADigest(t *testing.T) {
	sandbox, ctx, digest := delayqtest.Start(t), t.Context(), &delayq.Digest{Key: "k", MaxItems: 3}
	named := delayq.NewMessage{Due: inAnHour, Digest: digest, ID: "a", JSON: 1, Headers: map[string]string{"h": "v"}}
	results := must(sandbox.Client.ScheduleAll(ctx, "q", []delayq.NewMessage{
		named, named, {Due: inAnHour, Digest: digest, Text: "2"}, {Due: inAnHour, Digest: digest, Data: []byte("3")},
	}))
	id := results[0].Value.ID
	for n, want := range []delayq.ScheduleOutcome{delayq.Created, delayq.Kept, delayq.Appended, delayq.Appended} {
		equal(t, []any{results[n].Value.ID, results[n].Value.Outcome}, []any{id, want})
	}
	next := must(sandbox.Client.Schedule(ctx, "q", delayq.NewMessage{Due: inAnHour, Digest: digest}))
	equal(t, []any{next.ID != id, next.Outcome}, []any{true, delayq.Created})

	seen := make(chan *delayq.Message, 2)
	sandbox.StartWorker("q", func(_ context.Context, message *delayq.Message) error {
		seen <- message
		return nil
	}, delayq.WorkerConfig{})
	full := <-seen
	equal(t, []any{full.ID, full.DigestKey, len(full.Items)}, []any{id, "k", 3})
	first, number := full.Items[0], 0
	is(t, first.JSON(&number), nil)
	equal(t, []any{first.ID, first.Headers["h"], number}, []any{"a", "v", 1})
	equal(t, results[0].Value.DueTime.Sub(first.CreateTime).Round(time.Minute), time.Hour)
	equal(t, []any{full.Items[1].Data(), full.Items[2].Text()}, []any{[]byte("2"), "3"})
	equal(t, strings.Contains(full.JSON(&number).Error(), "is a digest"), true)
}

func TestMaxDelayBoundsADigest(t *testing.T) {
	client := delayqtest.Start(t).Client
	dueAfter := func(delay time.Duration) time.Time {
		item := delayq.NewMessage{Due: delayq.After(delay), Digest: &delayq.Digest{Key: "k"}, MaxDelay: 3 * time.Hour}
		return must(client.Schedule(t.Context(), "q", item)).DueTime
	}
	first := dueAfter(time.Hour)
	equal(t, dueAfter(2*time.Hour).Sub(first).Round(time.Minute), time.Hour)
	equal(t, dueAfter(9*time.Hour).Sub(first).Round(time.Minute), 2*time.Hour)
}

func TestWrongItemsAreRefused(t *testing.T) {
	client, outbox := delayqtest.Start(t).Client, delayq.Outbox{Dialect: delayq.Postgres}
	for _, onConflict := range []delayq.OnConflict{delayq.ConflictKeep, delayq.ConflictReplace} {
		item := delayq.NewMessage{Due: inAnHour, Digest: &delayq.Digest{Key: "k"}, OnConflict: onConflict}
		_, err := client.Schedule(t.Context(), "q", item)
		equal(t, err.Error(), "delayq: InvalidArgument: OnConflict cannot be given with Digest")
	}
	for _, digest := range []*delayq.Digest{{}, {Key: strings.Repeat("é", 101)}, {Key: "k", MaxItems: 1001}} {
		item := delayq.NewMessage{Due: inAnHour, Digest: digest}
		_, err := client.Schedule(t.Context(), "q", item)
		is(t, err, delayq.ErrInvalidArgument)
		is(t, outbox.Schedule(t.Context(), nil, "q", item), delayq.ErrInvalidArgument)
	}
}

func TestADigestsSpanIsLinkedToEachItem(t *testing.T) {
	exporter := tracetest.NewInMemoryExporter()
	otel.SetTracerProvider(sdk.NewTracerProvider(sdk.WithSyncer(exporter)))
	sandbox := delayqtest.Start(t)
	for range 2 {
		must(sandbox.Client.Schedule(t.Context(), "q", delayq.NewMessage{Due: inAnHour, Digest: &delayq.Digest{Key: "k"}}))
	}
	sandbox.StartWorker("q", func(context.Context, *delayq.Message) error { return nil }, delayq.WorkerConfig{})
	sandbox.Advance(2 * time.Hour)

	var sent, linked []trace.SpanID
	for _, span := range exporter.GetSpans() {
		attributes := attribute.NewSet(span.Attributes...)
		equal(t, attributes.HasValue("messaging.message.id"), span.Name == "process q")
		if span.Name == "schedule q" {
			sent = append(sent, span.SpanContext.SpanID())
		}
		for _, link := range span.Links {
			linked = append(linked, link.SpanContext.SpanID())
		}
	}
	equal(t, []any{len(sent), linked}, []any{2, sent})
}
