package delayq.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import delayq.DelayqClient;
import delayq.DigestItem;
import delayq.GiveUpException;
import delayq.Job;
import delayq.Message;
import delayq.NewMessage;
import delayq.testing.Sandbox;
import delayq.v1.DeleteQueueRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.jackson.autoconfigure.JacksonAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

@Timeout(120)
class ListenersTest {
  @AutoClose private final Sandbox sandbox = Sandbox.start();
  private final ApplicationContextRunner application =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(
                  JacksonAutoConfiguration.class,
                  DelayqAutoConfiguration.class,
                  DelayqHealthAutoConfiguration.class))
          .withPropertyValues("delayq.server=" + sandbox.address(), "shop.queue=orders");

  record Order(int number, Instant placed) {}

  static class Shop {
    final List<Object> seen = new CopyOnWriteArrayList<>();

    @DelayqListener(value = "${shop.queue}", concurrency = "2", lease = "30s")
    void close(List<Order> orders, Job job) {
      seen.addAll(List.of(orders.get(0), job.id()));
      throw new GiveUpException("closed already");
    }
  }

  @Test
  void givesListenersTheirTypedBodies() {
    var order = new Order(42, Instant.EPOCH);
    application
        .withBean(Shop.class, Shop::new, definition -> definition.setLazyInit(true))
        .run(
            context -> {
              var client = context.getBean(DelayqClient.class);
              client.schedule("orders", NewMessage.when("15m").id("a").json(List.of(order)));
              sandbox.advance(Duration.ofMinutes(16));

              assertThat(context.getBean(Shop.class).seen).containsExactly(order, "a");
              Message dead = client.get("orders", "a").orElseThrow();
              assertThat(dead.state()).isEqualTo(Message.State.DEAD);
              assertThat(dead.lastError()).isEqualTo("closed already");
              assertThat(context.getBean(HealthIndicator.class).health().getStatus())
                  .isEqualTo(Status.UP);
            });
  }

  static class Mailer {
    final List<Object> seen = new CopyOnWriteArrayList<>();

    @DelayqListener("items")
    void items(List<DigestItem> items, Job job) {
      seen.add(job.digestKey());
      items.forEach(item -> seen.add(item.json(Order.class)));
    }

    @DelayqListener("typed")
    void typed(Order order) {
      seen.add(order);
    }

    @DelayqListener("text")
    void text(String text) {
      seen.add(text);
    }
  }

  @Test
  void givesDigestsOnlyToListenersThatTakeItems() {
    var order = new Order(42, Instant.EPOCH);
    application
        .withBean(Mailer.class)
        .run(
            context -> {
              var client = context.getBean(DelayqClient.class);
              var item = NewMessage.when("1m").digest("k").json(order);
              client.scheduleAll("items", List.of(item, item));
              client.schedule("items", NewMessage.when("1m").id("plain"));
              String id = client.schedule("typed", item).id();
              final String otherId = client.schedule("text", item).id();
              sandbox.advance(Duration.ofSeconds(62));

              assertThat(context.getBean(Mailer.class).seen).containsExactly("k", order, order);
              assertThat(client.get("typed", id).orElseThrow().lastError()).contains("is a digest");
              assertThat(client.get("text", otherId).orElseThrow().lastError())
                  .contains("is a digest");
              assertThat(client.get("items", "plain").orElseThrow().lastError())
                  .contains("is not a digest");
            });
  }

  static class Slow {
    final CountDownLatch started = new CountDownLatch(1);
    final CountDownLatch mayEnd = new CountDownLatch(1);

    @DelayqListener("slow")
    void work() throws InterruptedException {
      started.countDown();
      mayEnd.await();
    }
  }

  @Test
  void finishesRunningJobsBeforeTheContextCloses() {
    sandbox.client().schedule("slow", NewMessage.when("0s").id("a"));
    application
        .withBean(Slow.class)
        .run(
            context -> {
              var slow = context.getBean(Slow.class);
              var listeners = context.getBean(DelayqListeners.class);
              slow.started.await();
              var closing = CompletableFuture.runAsync(context::close);
              org.awaitility.Awaitility.await().until(() -> !listeners.isRunning());
              assertThat(closing).isNotDone();
              slow.mayEnd.countDown();
              closing.join();
            });
    assertThat(sandbox.client().get("slow", "a")).isEmpty();
  }

  @Test
  void subscribesAgainAfterItWasRefused() {
    application
        .withBean(Slow.class)
        .run(
            context -> {
              var slow = context.getBean(Slow.class);
              slow.mayEnd.countDown();
              var deletion = DeleteQueueRequest.newBuilder().setQueue("slow").setForce(true);
              sandbox.client().admin().deleteQueue(deletion.build());
              var listeners = context.getBean(DelayqListeners.class);
              await().until(() -> !listeners.disconnectedQueues().isEmpty());
              sandbox.client().schedule("slow", NewMessage.when("0s"));
              slow.started.await();
            });
  }

  static class ReturnsEarly {
    @DelayqListener("early")
    CompletableFuture<Void> work() {
      return new CompletableFuture<>();
    }
  }

  @Test
  void refusesListenersThatCouldNotWork() {
    application
        .withBean(ReturnsEarly.class)
        .run(it -> assertThat(it).getFailure().rootCause().hasMessageContaining("must be void"));
    application
        .withBean(Shop.class)
        .withPropertyValues("shop.queue=no spaces")
        .run(it -> assertThat(it).getFailure().hasStackTraceContaining("INVALID_ARGUMENT"));
  }

  @Test
  void startsButIsDownWhileTheServerIsAway() {
    sandbox.close();
    application
        .withBean(Shop.class)
        .run(
            context ->
                assertThat(context.getBean(HealthIndicator.class).health().getStatus())
                    .isEqualTo(Status.DOWN));
  }
}
