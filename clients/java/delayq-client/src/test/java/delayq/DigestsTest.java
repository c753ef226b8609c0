package delayq;

import static delayq.Scheduled.Outcome.APPENDED;
import static delayq.Scheduled.Outcome.CREATED;
import static delayq.Scheduled.Outcome.KEPT;
import static java.time.Duration.ofHours;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import delayq.testing.Sandbox;
import delayq.v1.ScheduleOutcome;
import delayq.v1.ScheduleResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import tools.jackson.databind.json.JsonMapper;

@Timeout(120)
class DigestsTest {
  @AutoClose
  private final Sandbox sandbox =
      Sandbox.start(DelayqClient.builder().json(new Jackson3Codec(new JsonMapper())));

  private final DelayqClient client = sandbox.client();

  private static NewMessage item() {
    return NewMessage.when("1h").digest("k", 3);
  }

  @Test
  void givesHandlersTheItems() throws Exception {
    var named = item().id("a").json(1).header("h", "v");
    var results =
        List.of(
            client.schedule("q", named),
            client.schedule("q", named),
            client.scheduleAsync("q", item().text("2")).get(),
            client.scheduleAll("q", List.of(item().data(new byte[] {'3'}))).get(0).get());
    assertEquals(
        List.of(CREATED, KEPT, APPENDED, APPENDED),
        results.stream().map(Scheduled::outcome).toList());
    Scheduled next = client.schedule("q", item());
    assertEquals(CREATED, next.outcome());

    var seen = new CompletableFuture<Job>();
    sandbox.startWorker("q", seen::complete);
    Job full = seen.get();
    results.forEach(result -> assertEquals(full.id(), result.id()));
    assertNotEquals(full.id(), next.id());
    assertEquals("k", full.digestKey());
    assertEquals(List.of("1", "2", "3"), full.items().stream().map(DigestItem::text).toList());
    DigestItem first = full.items().get(0);
    assertEquals(
        List.of("a", 1, Map.of("h", "v")),
        List.of(first.id(), first.json(Integer.class), first.headers()));
    assertEquals(results.get(0).dueTime(), first.createTime().plus(ofHours(1)));
    assertArrayEquals(new byte[] {'2'}, full.items().get(1).data());
    assertThrows(IllegalStateException.class, () -> full.json(Integer.class));
  }

  @Test
  void boundsTheWaitWithMaxDelay() {
    Instant first = client.schedule("q", item().maxDelay(ofHours(3))).dueTime();
    Instant moved =
        client.schedule("q", NewMessage.when("9h").maxDelay(ofHours(3)).digest("k")).dueTime();
    assertEquals(ofHours(2), Duration.between(first, moved));
  }

  @Test
  void countsAnItemThatItsOwnRetryFindsAsAppended() {
    var kept = ScheduleResponse.newBuilder().setOutcome(ScheduleOutcome.SCHEDULE_OUTCOME_KEPT);
    assertTrue(Batches.isRepeatable(item().request("q", null).build()));
    assertEquals(APPENDED, Scheduled.of(kept.build(), item().outcomeIfKept()).outcome());
    assertEquals(
        CREATED, Scheduled.of(kept.build(), NewMessage.when("1h").outcomeIfKept()).outcome());
  }

  @Test
  void refusesWrongItems() {
    var keeping = NewMessage.when("1h").onConflict(OnConflict.KEEP);
    for (var failure :
        List.of(
            assertThrows(IllegalStateException.class, () -> keeping.digest("k")),
            assertThrows(IllegalStateException.class, () -> item().onConflict(OnConflict.KEEP)))) {
      assertEquals("onConflict cannot be given with digest", failure.getMessage());
    }
    assertThrows(IllegalArgumentException.class, () -> item().digest(""));
    assertThrows(IllegalArgumentException.class, () -> item().digest("k", 1_001));
    Outbox outbox = client.outbox((sql, method, request) -> fail(request));
    assertThrows(
        IllegalArgumentException.class, () -> outbox.schedule("q", item().digest("é".repeat(101))));
  }
}
