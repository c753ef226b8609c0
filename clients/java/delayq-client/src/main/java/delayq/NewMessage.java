package delayq;

import com.google.protobuf.ByteString;
import delayq.v1.Digest;
import delayq.v1.ScheduleRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

/** A message to schedule. Each method changes it and returns it. */
public final class NewMessage {
  private final ScheduleRequest.Builder request;
  private Object json;

  private NewMessage(ScheduleRequest.Builder request) {
    this.request = request;
  }

  /** Starts a message that is due after a delay, on Redis's clock. */
  public static NewMessage after(Duration delay) {
    return new NewMessage(ScheduleRequest.newBuilder().setDelay(Times.proto(delay)));
  }

  /** Starts a message that is due at an instant. A past one means now. */
  public static NewMessage at(Instant time) {
    return new NewMessage(ScheduleRequest.newBuilder().setDueTime(Times.proto(time)));
  }

  /** Starts a message from a delay such as "15m" or "15d", or an RFC 3339 time. */
  public static NewMessage when(String text) {
    return new NewMessage(ScheduleRequest.newBuilder().setWhen(text));
  }

  /** The id is what Cancel needs, and makes a repeated call harmless. The default is random. */
  public NewMessage id(String id) {
    request.setId(notEmpty("id", id));
    return this;
  }

  /** Sets a body of text. */
  public NewMessage text(String text) {
    requireNoBody();
    request.setText(text);
    return this;
  }

  /** Sets a body of bytes. */
  public NewMessage data(byte[] data) {
    requireNoBody();
    request.setData(ByteString.copyFrom(data));
    return this;
  }

  /** Sets a body that the client's {@link JsonCodec} encodes. */
  public NewMessage json(Object value) {
    requireNoBody();
    json = Objects.requireNonNull(value, "value");
    return this;
  }

  /** Adds a header. */
  public NewMessage header(String name, String value) {
    request.putHeaders(name, value);
    return this;
  }

  /** Says what happens if the id is taken. It cannot be given with a digest. */
  public NewMessage onConflict(OnConflict action) {
    if (request.hasDigest()) {
      throw conflictWithDigest();
    }
    request.setOnConflict(delayq.v1.OnConflict.valueOf("ON_CONFLICT_" + action));
    return this;
  }

  /** Replaces the queue's retry policy for this message. */
  public NewMessage retry(RetryPolicy policy) {
    request.setRetry(policy.proto);
    return this;
  }

  /** Drops the message if it is still waiting this long past its due time. */
  public NewMessage expireAfter(Duration time) {
    request.setExpireAfter(Times.proto(time));
    return this;
  }

  /** Adds a random delay of up to this. */
  public NewMessage jitter(Duration longest) {
    request.setJitter(Times.proto(longest));
    return this;
  }

  /** Names its tenant, merchant, user or order. */
  public NewMessage group(String group) {
    request.setGroup(notEmpty("group", group));
    return this;
  }

  /** Takes -2 to 2. Among messages that are due, a higher one goes first. */
  public NewMessage priority(int priority) {
    request.setPriority(priority);
    return this;
  }

  /** Adds labels, by which it can be cancelled or found. */
  public NewMessage tags(String... tags) {
    request.addAllTags(List.of(tags));
    return this;
  }

  /** Delivers it only within these hours. */
  public NewMessage window(Window window) {
    request.setWindow(window.proto());
    return this;
  }

  /** Makes the delay count only the open hours of its window. */
  public NewMessage countOpenTime() {
    request.setCountOpenTime(true);
    return this;
  }

  /** Bounds a debounce or a digest, so it needs {@link OnConflict#REPLACE} or {@link #digest}. */
  public NewMessage maxDelay(Duration longest) {
    request.setMaxDelay(Times.proto(longest));
    return this;
  }

  /**
   * Adds the body and headers as an item to the key's open digest, or opens one. The id then names
   * the item. The digest is due at once when it has 100 items.
   */
  public NewMessage digest(String key) {
    if (request.getOnConflict() != delayq.v1.OnConflict.ON_CONFLICT_UNSPECIFIED) {
      throw conflictWithDigest();
    }
    request.setDigest(Digest.newBuilder().setKey(notEmpty("key", key)));
    return this;
  }

  /** Is like {@link #digest(String)}, but the digest is due at once when it has maxItems. */
  public NewMessage digest(String key, int maxItems) {
    Limits.require(maxItems >= 1 && maxItems <= 1_000, "maxItems must be from 1 to 1,000");
    digest(key);
    request.getDigestBuilder().setMaxItems(maxItems);
    return this;
  }

  /** An id that the client chose can only have been taken by an earlier try of the same call. */
  Scheduled.Outcome outcomeIfKept() {
    if (hasOwnId()) {
      return Scheduled.Outcome.KEPT;
    }
    return request.hasDigest() ? Scheduled.Outcome.APPENDED : Scheduled.Outcome.CREATED;
  }

  ScheduleRequest.Builder request(String queue, JsonCodec codec) {
    ScheduleRequest.Builder copy = request.clone().setQueue(queue);
    if (!hasOwnId()) {
      // A queue that is partitioned by group needs the group at the start of the id.
      copy.setId((copy.getGroup().isEmpty() ? "" : copy.getGroup() + "/") + UUID.randomUUID());
    }
    return json == null ? copy : copy.setText(codec.write(json));
  }

  private boolean hasOwnId() {
    return !request.getId().isEmpty();
  }

  private static IllegalStateException conflictWithDigest() {
    return new IllegalStateException("onConflict cannot be given with digest");
  }

  private void requireNoBody() {
    if (json != null || request.hasText() || request.hasData()) {
      throw new IllegalStateException("give only one of text, data and json");
    }
  }

  static String notEmpty(String name, String value) {
    if (Objects.requireNonNull(value, name).isEmpty()) {
      throw new IllegalArgumentException(name + " must not be empty");
    }
    return value;
  }
}
