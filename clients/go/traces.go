package delayq

import (
	"context"
	"maps"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/status"

	pb "delayq/v1"
)

// The spans follow OpenTelemetry's conventions for messaging. They do nothing until the application sets a global
// tracer provider.

const (
	maxHeaders     = 64
	maxHeaderBytes = 16 << 10
)

func describe(span trace.Span, name, kind, queue string) {
	span.SetAttributes(
		attribute.String("messaging.system", "delayq"), attribute.String("messaging.destination.name", queue),
		attribute.String("messaging.operation.name", name), attribute.String("messaging.operation.type", kind))
}

func endSpan(span trace.Span, errorType string) {
	if errorType != "" {
		span.SetAttributes(attribute.String("error.type", errorType))
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// traceSchedule starts a span, and puts its context into the requests that are not nil.
func traceSchedule(ctx context.Context, queue string, requests ...*pb.ScheduleRequest) (context.Context, func(error)) {
	ctx, span := otel.Tracer("delayq").Start(ctx, "schedule "+queue, trace.WithSpanKind(trace.SpanKindProducer))
	if span.IsRecording() {
		describe(span, "schedule", "send", queue)
		if len(requests) != 1 {
			span.SetAttributes(attribute.Int("messaging.batch.message_count", len(requests)))
		} else if requests[0].GetDigest() == nil {
			// An item's id names no message, so its span has none.
			span.SetAttributes(attribute.String("messaging.message.id", requests[0].GetId()))
		}
	}
	if span.SpanContext().IsValid() {
		for _, request := range requests {
			addTraceContext(ctx, request)
		}
	}
	return ctx, func(err error) {
		if err == nil {
			endSpan(span, "")
		} else {
			endSpan(span, status.Code(err).String())
		}
	}
}

// addTraceContext leaves alone a message that has a context of its own, or no room for one.
func addTraceContext(ctx context.Context, request *pb.ScheduleRequest) {
	if request == nil || request.Headers["traceparent"] != "" {
		return
	}
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	maps.Copy(headers, request.Headers)
	size := 0
	for name, value := range headers {
		size += len(name) + len(value)
	}
	if len(headers) <= maxHeaders && size <= maxHeaderBytes {
		request.Headers = headers
	}
}

// traceHandler starts a span that is both a child of the message's Schedule and linked to it. A digest's span is
// linked to the Schedule of each item.
func traceHandler(ctx context.Context, message *Message) (context.Context, trace.Span) {
	// A span around the whole worker would otherwise be the parent of a message that has no context.
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(message.Headers))
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindConsumer)}
	if link := trace.LinkFromContext(ctx); link.SpanContext.IsValid() {
		options = append(options, trace.WithLinks(link))
	}
	for _, item := range message.Items {
		origin := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier(item.Headers))
		if link := trace.LinkFromContext(origin); link.SpanContext.IsValid() {
			options = append(options, trace.WithLinks(link))
		}
	}
	ctx, span := otel.Tracer("delayq").Start(ctx, "process "+message.Queue, options...)
	if span.IsRecording() {
		describe(span, "process", "process", message.Queue)
		span.SetAttributes(attribute.String("messaging.message.id", message.ID))
	}
	return ctx, span
}
