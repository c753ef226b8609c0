package delayq;

import com.google.protobuf.MessageOrBuilder;
import delayq.v1.CancelByTagRequest;
import delayq.v1.CancelRequest;
import delayq.v1.RescheduleRequest;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;

/**
 * Writes calls to the outbox table, in the application's own transaction. The methods take the same
 * arguments as the client's. They return nothing, since a row takes effect after the commit.
 */
public final class Outbox {
  /** Runs a statement in the current transaction. */
  @FunctionalInterface
  public interface Statements {
    /** The statement has a question mark for each of the two values. */
    void execute(String sql, String method, String request) throws SQLException;
  }

  private final Statements statements;
  private final String table;
  private final JsonCodec codec;
  private final Tracing tracing;

  Outbox(Statements statements, String table, JsonCodec codec, Tracing tracing) {
    this.statements = statements;
    this.table = table;
    this.codec = codec;
    this.tracing = tracing;
  }

  /** Returns a copy that writes to another table than delayq_outbox. */
  public Outbox table(String name) {
    Limits.require(
        name.matches("\\w+(\\.\\w+)?"),
        "the table must be NAME or SCHEMA.NAME, of letters, digits and underscores");
    return new Outbox(statements, name, codec, tracing);
  }

  /** Stores a message until it is due. A delay counts from this insert. */
  public void schedule(String queue, NewMessage message) {
    var request = message.request(queue, codec);
    Limits.checkMessage(request.build());
    Tracing.Operation span = tracing.schedule(queue, List.of(request));
    try {
      insert("Schedule", request.build());
    } catch (RuntimeException failure) {
      span.end(failure);
      throw failure;
    }
    span.end(null);
  }

  /** Removes a message. */
  public void cancel(String queue, String id) {
    cancel(queue, Target.id(id));
  }

  /** Removes a message. */
  public void cancel(String queue, Target target) {
    onMessage("Cancel", queue, target);
  }

  /** Cancels every message with the tag. The queues are names, or patterns such as "mail.*". */
  public void cancelByTag(Collection<String> queues, String tag) {
    Limits.require(!queues.isEmpty(), "name at least one queue");
    queues.forEach(pattern -> Limits.checkQueue(pattern.replace('*', 'x')));
    Limits.checkTag(tag);
    insert("CancelByTag", CancelByTagRequest.newBuilder().addAllQueues(queues).setTag(tag).build());
  }

  /** Makes a scheduled message due after a delay. */
  public void reschedule(String queue, String id, Duration delay) {
    reschedule(queue, Target.id(id), delay);
  }

  /** Makes a scheduled message due after a delay. */
  public void reschedule(String queue, Target target, Duration delay) {
    move(queue, target, RescheduleRequest.newBuilder().setDelay(Times.proto(delay)));
  }

  /** Makes a scheduled message due at an instant. */
  public void reschedule(String queue, String id, Instant time) {
    reschedule(queue, Target.id(id), time);
  }

  /** Makes a scheduled message due at an instant. */
  public void reschedule(String queue, Target target, Instant time) {
    move(queue, target, RescheduleRequest.newBuilder().setDueTime(Times.proto(time)));
  }

  /** Changes the body, the headers or both of a scheduled, held or dead message. */
  public void update(String queue, String id, Change change) {
    update(queue, Target.id(id), change);
  }

  /** Changes the body, the headers or both of a scheduled, held or dead message. */
  public void update(String queue, Target target, Change change) {
    var request = change.request(queue, target, codec);
    Limits.checkTarget(queue, target.id);
    Limits.checkContent(request.getData(), request.getText(), request.getHeadersMap());
    insert("Update", request);
  }

  /** Stops a scheduled message's countdown. */
  public void hold(String queue, String id) {
    hold(queue, Target.id(id));
  }

  /** Stops a scheduled message's countdown. */
  public void hold(String queue, Target target) {
    onMessage("Hold", queue, target);
  }

  /** Restarts a held message's countdown. */
  public void resume(String queue, String id) {
    resume(queue, Target.id(id));
  }

  /** Restarts a held message's countdown. */
  public void resume(String queue, Target target) {
    onMessage("Resume", queue, target);
  }

  private void move(String queue, Target target, RescheduleRequest.Builder request) {
    Limits.checkTarget(queue, target.id);
    Limits.checkDelay(request.getDelay());
    request.setQueue(queue).setId(target.id).setIfUid(target.uid);
    insert("Reschedule", request.setGiveUpPlace(target.givesUpPlace).build());
  }

  /** The requests of Hold and Resume have the same JSON as that of Cancel. */
  private void onMessage(String method, String queue, Target target) {
    Limits.checkTarget(queue, target.id);
    var request = CancelRequest.newBuilder().setQueue(queue).setId(target.id).setIfUid(target.uid);
    insert(method, request.build());
  }

  private void insert(String method, MessageOrBuilder request) {
    try {
      String sql = "INSERT INTO " + table + " (method, request) VALUES (?, ?)";
      statements.execute(sql, method, RequestJson.of(request));
    } catch (SQLException failure) {
      throw new OutboxException(table, failure);
    }
  }
}
