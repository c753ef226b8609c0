import delayq.Change;
import delayq.DelayqClient;
import delayq.NewMessage;
import delayq.OnConflict;
import delayq.Outbox;
import delayq.RetryPolicy;
import delayq.Window;
import java.net.URI;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import javax.sql.DataSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.annotation.Transactional;

/** Uses the outbox through "jdbc" or "spring". ../test_helpers.py says what it does. */
@EnableAutoConfiguration
public class WithSpring {
  @Transactional
  void commit(Outbox outbox) {
    write(outbox);
  }

  @Transactional
  void rollBack(Outbox outbox) {
    outbox.schedule("q", NewMessage.when("1h").id("rolled back"));
    outbox.schedule("q", NewMessage.when("1h").priority(3));
  }

  private static void write(Outbox outbox) {
    outbox.schedule(
        "q",
        NewMessage.at(Instant.parse("2099-01-01T00:00:00.5Z"))
            .id("full")
            .data(new byte[] {0, -1})
            .header("h", "'\"\\\n%s?é🙂")
            .onConflict(OnConflict.REPLACE)
            .retry(RetryPolicy.delays(Duration.ofMillis(1_050)))
            .group("g")
            .priority(-1)
            .tags("a", "b")
            .window(Window.of(ZoneId.of("UTC"), "00:00-24:00")));
    for (String id : List.of("cancelled", "tagged", "moved", "held", "resumed")) {
      outbox.schedule("q", NewMessage.after(Duration.ofHours(1)).id(id).tags(id).json(List.of(1)));
    }
    outbox.cancel("q", "cancelled");
    outbox.cancelByTag(List.of("q*"), "tagged");
    outbox.reschedule("q", "moved", Duration.ZERO);
    outbox.hold("q", "held");
    outbox.hold("q", "resumed");
    outbox.resume("q", "resumed");
    outbox.schedule(
        "edited", NewMessage.after(Duration.ofHours(1)).id("e").text("old").header("h", "v"));
    outbox.update("edited", "e", new Change().text("new"));
    for (String text : List.of("1", "2")) {
      outbox.schedule("digested", NewMessage.after(Duration.ofHours(1)).digest("k", 2).text(text));
    }
  }

  private static void expect(Class<? extends Exception> kind, Runnable work) {
    try {
      work.run();
    } catch (RuntimeException failure) {
      kind.cast(failure);
      return;
    }
    throw new AssertionError("there was no " + kind);
  }

  /** Takes "jdbc" or "spring", and the database's URL. */
  public static void main(String[] arguments) throws SQLException {
    var url = URI.create(arguments[1]);
    String driver = url.getScheme().equals("mysql") ? "mariadb" : "postgresql";
    String address = url.getHost() + ":" + url.getPort() + url.getPath();
    try (var context =
        SpringApplication.run(
            WithSpring.class,
            "--spring.datasource.url=jdbc:" + driver + "://" + address,
            "--spring.datasource.username=" + url.getUserInfo())) {
      if (arguments[0].equals("spring")) {
        var shop = context.getBean(WithSpring.class);
        var outbox = context.getBean(Outbox.class);
        shop.commit(outbox);
        expect(IllegalArgumentException.class, () -> shop.rollBack(outbox));
        expect(IllegalTransactionStateException.class, () -> outbox.cancel("q", "full"));
        return;
      }
      try (var connection = context.getBean(DataSource.class).getConnection()) {
        var outbox = context.getBean(DelayqClient.class).outbox(connection);
        connection.setAutoCommit(false);
        write(outbox);
        connection.commit();
        expect(IllegalArgumentException.class, () -> new WithSpring().rollBack(outbox));
        connection.rollback();
      }
    }
  }
}
