package delayq;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import delayq.testing.Sandbox;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.testing.junit5.OpenTelemetryExtension;
import io.opentelemetry.sdk.trace.data.SpanData;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TracesTest {
  @RegisterExtension static final OpenTelemetryExtension OTEL = OpenTelemetryExtension.create();

  @Test
  void joinsEachMergedScheduleToItsHandler() {
    var inHandlers = new ConcurrentHashMap<String, String>();
    try (var sandbox = Sandbox.start()) {
      var calls = new ArrayList<CompletableFuture<?>>();
      for (int n = 0; n < 20; n++) {
        Span span = OTEL.getOpenTelemetry().getTracer("shop").spanBuilder("checkout").startSpan();
        var message = NewMessage.when("15d").id(span.getSpanContext().getTraceId());
        Context.root()
            .with(span)
            .wrap(
                () -> {
                  calls.add(sandbox.client().scheduleAsync("q", message));
                })
            .run();
      }
      calls.forEach(CompletableFuture::join);
      sandbox.startWorker(
          "q", job -> inHandlers.put(job.id(), Span.current().getSpanContext().getTraceId()));
      sandbox.advance(Duration.ofDays(16));
    }
    assertEquals(20, inHandlers.size());
    inHandlers.forEach((id, trace) -> assertEquals(id, trace));
    List<String> sends =
        spans("schedule q", SpanKind.PRODUCER).stream().map(SpanData::getSpanId).toList();
    var processes = spans("process q", SpanKind.CONSUMER);
    assertEquals(20, processes.stream().filter(it -> sends.contains(it.getParentSpanId())).count());
    for (SpanData span : processes) {
      assertEquals(span.getParentSpanId(), span.getLinks().get(0).getSpanContext().getSpanId());
      assertEquals(
          span.getTraceId(),
          span.getAttributes().get(AttributeKey.stringKey("messaging.message.id")));
    }
  }

  @Test
  void linksDigestsToTheirItems() {
    try (var sandbox = Sandbox.start()) {
      sandbox.client().schedule("q", NewMessage.when("1m").digest("k"));
      sandbox.client().schedule("q", NewMessage.when("1m").digest("k"));
      sandbox.startWorker("q", job -> {});
      sandbox.advance(Duration.ofMinutes(2));
    }
    var sends = spans("schedule q", SpanKind.PRODUCER);
    var links = spans("process q", SpanKind.CONSUMER).get(0).getLinks();
    assertEquals(
        List.of(sends.get(0).getSpanId(), sends.get(1).getSpanId()),
        links.stream().map(link -> link.getSpanContext().getSpanId()).toList());
    assertNull(sends.get(0).getAttributes().get(AttributeKey.stringKey("messaging.message.id")));
  }

  private static List<SpanData> spans(String name, SpanKind kind) {
    return OTEL.getSpans().stream()
        .filter(it -> it.getName().equals(name) && it.getKind() == kind)
        .toList();
  }
}
