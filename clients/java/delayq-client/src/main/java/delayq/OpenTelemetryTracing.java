package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import delayq.v1.ScheduleRequest;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanBuilder;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import io.opentelemetry.context.propagation.TextMapGetter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Follows OpenTelemetry's conventions for messaging. Only this class loads that library. */
final class OpenTelemetryTracing extends Tracing {
  private static final int MAX_HEADERS = 64;
  private static final int MAX_HEADER_BYTES = 16 << 10;
  private static final W3CTraceContextPropagator W3C = W3CTraceContextPropagator.getInstance();
  private static final TextMapGetter<Map<String, String>> HEADERS =
      new TextMapGetter<>() {
        // Older versions of OpenTelemetry require this method.
        @SuppressWarnings("deprecation")
        @Override
        public Iterable<String> keys(Map<String, String> headers) {
          return headers.keySet();
        }

        @Override
        public String get(Map<String, String> headers, String name) {
          return headers.get(name);
        }
      };

  private final Supplier<OpenTelemetry> openTelemetry;

  private OpenTelemetryTracing(Supplier<OpenTelemetry> openTelemetry) {
    this.openTelemetry = openTelemetry;
  }

  static Tracing of(OpenTelemetry openTelemetry) {
    return new OpenTelemetryTracing(() -> openTelemetry);
  }

  /** Looks the instance up each time, since the application may set it after making a client. */
  static Tracing global() {
    try {
      GlobalOpenTelemetry.class.getMethod("getOrNoop");
      return new OpenTelemetryTracing(() -> GlobalOpenTelemetry.getOrNoop());
    } catch (NoSuchMethodException older) {
      return new OpenTelemetryTracing(GlobalOpenTelemetry::get);
    }
  }

  @Override
  Operation schedule(String queue, List<ScheduleRequest.Builder> requests) {
    SpanBuilder builder = describe("schedule", "send", queue).setSpanKind(SpanKind.PRODUCER);
    if (requests.size() != 1) {
      builder.setAttribute("messaging.batch.message_count", requests.size());
    } else if (!requests.get(0).hasDigest()) {
      // An item's id names no message, so its span has none.
      builder.setAttribute("messaging.message.id", requests.get(0).getId());
    }
    Span span = builder.startSpan();
    var context = new HashMap<String, String>();
    W3C.inject(Context.root().with(span), context, Map::put);
    if (!context.isEmpty()) {
      requests.forEach(request -> addContext(request, context));
    }
    return failure -> end(span, failure);
  }

  /** Leaves alone a message that has a context of its own, or no room for one. */
  private static void addContext(ScheduleRequest.Builder request, Map<String, String> context) {
    var all = new HashMap<>(context);
    all.putAll(request.getHeadersMap());
    int bytes =
        (String.join("", all.keySet()) + String.join("", all.values())).getBytes(UTF_8).length;
    if (!request.containsHeaders("traceparent")
        && all.size() <= MAX_HEADERS
        && bytes <= MAX_HEADER_BYTES) {
      request.putAllHeaders(all);
    }
  }

  /**
   * The span is both a child of the message's Schedule and linked to it. A digest's span is linked
   * to the Schedule of each item.
   */
  @Override
  Operation process(Job job) {
    Context parent = W3C.extract(Context.root(), job.headers(), HEADERS);
    SpanBuilder builder =
        describe("process", "process", job.queue())
            .setSpanKind(SpanKind.CONSUMER)
            .setAttribute("messaging.message.id", job.id())
            .setParent(parent)
            .addLink(Span.fromContext(parent).getSpanContext());
    for (DigestItem item : job.items()) {
      Context origin = W3C.extract(Context.root(), item.headers(), HEADERS);
      builder.addLink(Span.fromContext(origin).getSpanContext());
    }
    Span span = builder.startSpan();
    Scope scope = parent.with(span).makeCurrent();
    return failure -> {
      scope.close();
      end(span, failure);
    };
  }

  private SpanBuilder describe(String name, String type, String queue) {
    return openTelemetry
        .get()
        .getTracer("delayq")
        .spanBuilder(name + " " + queue)
        .setAttribute("messaging.system", "delayq")
        .setAttribute("messaging.destination.name", queue)
        .setAttribute("messaging.operation.name", name)
        .setAttribute("messaging.operation.type", type);
  }

  private static void end(Span span, Throwable failure) {
    if (failure != null) {
      String type =
          failure instanceof DelayqException call
              ? call.getCode().name()
              : failure.getClass().getName();
      span.setStatus(StatusCode.ERROR).setAttribute("error.type", type);
    }
    span.end();
  }
}
