package delayq;

import static java.time.Duration.ofHours;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import delayq.testing.Sandbox;
import delayq.v1.CreateQueueRequest;
import io.grpc.Status;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import tools.jackson.databind.json.JsonMapper;

@Timeout(120)
class ClientTest {
  @AutoClose
  private final Sandbox sandbox =
      Sandbox.start(DelayqClient.builder().json(new Jackson3Codec(new JsonMapper())));

  private final DelayqClient client = sandbox.client();

  @Test
  void schedulesMovesHoldsAndCancels() {
    var queue = CreateQueueRequest.newBuilder().setQueue("q");
    queue.getSettingsBuilder().getKeepHistoryBuilder().setSeconds(86_400);
    client.admin().createQueue(queue.build());
    var message = NewMessage.after(ofHours(1)).id("a").json(Map.of("order", 42)).tags("t");
    Scheduled first =
        client.schedule("q", message.window(Window.of(ZoneOffset.UTC, "00:00-24:00")));
    assertEquals(Scheduled.Outcome.CREATED, first.outcome());
    assertEquals(Scheduled.Outcome.KEPT, client.schedule("q", message).outcome());

    var later = first.dueTime().plus(ofHours(1));
    assertEquals(later, client.reschedule("q", "a", later));
    assertEquals(1, client.hold("q", "a").toHours());
    Message found = client.get("q", "a").orElseThrow();
    assertEquals(Message.State.HELD, found.state());
    assertEquals(Map.of("order", 42), found.json(Map.class));
    assertTrue(client.resume("q", "a").isAfter(later));

    String otherUid = client.schedule("q", NewMessage.when("1h")).uid();
    assertEquals(CancelOutcome.NOT_FOUND, client.cancel("q", Target.id("a").ifUid(otherUid)));
    assertEquals(CancelOutcome.CANCELLED, client.cancel("q", Target.id("a").ifUid(first.uid())));
    assertEquals(5, client.history("q", "a").size());
    assertTrue(client.get("q", "a").isEmpty());
  }

  @Test
  void updatesOnlyWhatIsGiven() {
    final var first =
        client.schedule("q", NewMessage.when("1h").id("a").text("old").header("h", "v"));
    assertEquals("new {h=v}", updated(new Change().text("new")));
    assertEquals("new {i=w}", updated(new Change().headers(Map.of("i", "w"))));
    assertEquals(" {i=w}", updated(new Change().text("")));
    assertEquals("7 {}", updated(new Change().json(7).headers(Map.of())));
    assertEquals(" {}", updated(new Change().data(new byte[0])));

    var change = new Change().text("last");
    assertEquals(first.dueTime(), client.update("q", Target.id("a").ifUid(first.uid()), change));
    var other = Target.id("a").ifUid(client.schedule("q", NewMessage.when("1h")).uid());
    var failure = assertThrows(DelayqException.class, () -> client.update("q", other, change));
    assertEquals(Status.Code.NOT_FOUND, failure.getCode());
    assertThrows(IllegalArgumentException.class, () -> client.update("q", "a", new Change()));
  }

  private String updated(Change change) {
    client.update("q", "a", change);
    Message found = client.get("q", "a").orElseThrow();
    return found.text() + " " + found.headers();
  }

  @Test
  void writesOnlyValidUpdatesToTheOutbox() {
    var rows = new ArrayList<String>();
    Outbox outbox = client.outbox((sql, method, request) -> rows.add(method + " " + request));
    for (Change wrong :
        List.of(
            new Change(),
            new Change().data(new byte[(1 << 20) + 1]),
            new Change().headers(Map.of("h", "v".repeat(16 << 10))))) {
      assertThrows(IllegalArgumentException.class, () -> outbox.update("q", "a", wrong));
    }
    outbox.update("q", "a", new Change().text("").headers(Map.of()));
    assertEquals(
        List.of(
            "Update {\"queue\":\"q\",\"id\":\"a\",\"text\":\"\",\"updateMask\":\"body,headers\"}"),
        rows);
  }

  @Test
  void closingWaitsForAsynchronousSchedules() {
    try (var brief = DelayqClient.builder().server(sandbox.address()).build()) {
      IntStream.range(0, 100)
          .forEach(number -> brief.scheduleAsync("q", NewMessage.when("1h").tags("t")));
    }
    assertEquals(100, client.cancelByTag(List.of("q"), "t").cancelled());
  }

  @Test
  void sendsNothingFromAnInterruptedThread() {
    client.schedule("q", NewMessage.when("1h").id("a").tags("t"));
    Thread.currentThread().interrupt();
    assertThrows(DelayqException.class, () -> client.cancel("q", "a"));
    assertThrows(DelayqException.class, () -> client.schedule("q", NewMessage.when("1h").id("b")));
    assertTrue(Thread.interrupted());
    client.schedule("q", NewMessage.when("1h"));
    assertTrue(client.get("q", "a").isPresent() && client.get("q", "b").isEmpty());
  }

  @Test
  void keepsBodiesAndTokensOutOfErrors() {
    client.schedule("q", NewMessage.when("1h").id("a").json("secret"));
    Message found = client.get("q", "a").orElseThrow();
    var builder = DelayqClient.builder().token("secret\nsecret");
    for (var failure :
        List.of(
            assertThrows(IllegalArgumentException.class, () -> found.json(Integer.class)),
            assertThrows(IllegalArgumentException.class, builder::build))) {
      assertTrue(failure.getCause() == null && !failure.getMessage().contains("secret"));
    }
  }

  @Test
  void givesOneResultForEachOfManyMessages() {
    var ids = IntStream.range(0, 2_500).mapToObj(String::valueOf).toList();
    var messages = new ArrayList<NewMessage>();
    ids.forEach(id -> messages.add(NewMessage.when("1h").id(id).tags("t" + messages.size() % 2)));
    messages.get(1_200).priority(9);
    var results = client.scheduleAll("q", messages);
    assertEquals(Status.Code.INVALID_ARGUMENT, results.get(1_200).error().getCode());
    assertEquals("2499", results.get(2_499).get().id());

    assertEquals(
        CancelOutcome.CANCELLED, client.cancelAll("q", ids.subList(0, 1_500)).get(1_499).get());
    assertEquals(500, client.purgeTag("q", "t0"));
    var missing =
        assertThrows(DelayqException.class, () -> client.cancelByTag(List.of("q", "typo"), "t1"));
    assertTrue(missing.getMessage().contains("no queue typo; in any others, 500 messages"));
  }

  @Test
  void replaysDoneMessages() throws InterruptedException {
    var queue = CreateQueueRequest.newBuilder().setQueue("q");
    queue.getSettingsBuilder().setKeepDoneBodies(true).getKeepDoneBuilder().setSeconds(86_400);
    client.admin().createQueue(queue.build());
    var due = new ArrayList<Instant>();
    for (String id : List.of("a", "b", "c", "d", "e")) {
      var message =
          NewMessage.after(Duration.ofMinutes(due.size() + 1)).text(id).group(id).tags(id);
      due.add(client.schedule("q", message).dueTime());
    }
    var seen = new LinkedBlockingQueue<String>();
    sandbox.startWorker("q", job -> seen.add(job.text()));
    sandbox.advance(ofHours(1));
    assertEquals(5, seen.drainTo(new ArrayList<>()));

    assertEquals(1, client.replay("q", new ReplayFilter().group("a")));
    assertEquals("a", seen.take());
    assertEquals(1, client.replay("q", new ReplayFilter().tag("b")));
    assertEquals("b", seen.take());
    assertEquals(1, client.replay("q", new ReplayFilter().dueFrom(due.get(3)).dueTo(due.get(4))));
    assertEquals("d", seen.take());
    assertThrows(IllegalArgumentException.class, () -> client.replay("q", new ReplayFilter()));
    assertThrows(IllegalArgumentException.class, () -> new ReplayFilter().group(""));
  }

  @Test
  void copiesDeadLettersToTheQueueInTheSettings() throws Exception {
    var queue = CreateQueueRequest.newBuilder().setQueue("q");
    queue.getSettingsBuilder().setCopyDeadTo("alerts");
    client.admin().createQueue(queue.build());
    client.schedule("q", NewMessage.when("0s").id("a"));
    sandbox.startWorker(
        "q",
        job -> {
          throw new GiveUpException("no");
        });
    var seen = new LinkedBlockingQueue<Job>();
    sandbox.startWorker("alerts", seen::add);
    assertEquals("a", seen.take().headers().get("delayq-dead-id"));
  }

  @Test
  void givesUpOnCallbacksAfterTheirRetries() {
    var attempts = new java.util.concurrent.CopyOnWriteArrayList<Integer>();
    var retry = RetryPolicy.delays(Duration.ofMinutes(1), ofHours(1), ofHours(6));
    client.schedule("q", NewMessage.when("15m").id("a").retry(retry));
    sandbox.startWorker(
        "q",
        job -> {
          attempts.add(job.attempt());
          throw new java.io.IOException("down");
        });

    sandbox.advance(Duration.ofDays(1));

    assertEquals(List.of(1, 2, 3, 4), attempts);
    assertEquals("java.io.IOException: down", client.get("q", "a").orElseThrow().lastError());
  }

  @Test
  void findsTheDecisionInsideWrappedExceptions() {
    client.schedule("q", NewMessage.when("1m").id("a"));
    sandbox.startWorker(
        "q",
        job ->
            java.util.concurrent.CompletableFuture.failedFuture(new GiveUpException("no")).get());
    sandbox.advance(Duration.ofSeconds(61));
    Message dead = client.get("q", "a").orElseThrow();
    assertEquals("DEAD 1 no", dead.state() + " " + dead.attempt() + " " + dead.lastError());
  }
}
