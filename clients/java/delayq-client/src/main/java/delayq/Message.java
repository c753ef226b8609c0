package delayq;

import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A stored message. */
public sealed class Message permits Job {
  /** Where a message is in its life. DONE and CANCELLED need the queue's keep_done. */
  public enum State {
    SCHEDULED,
    LEASED,
    HELD,
    DEAD,
    DONE,
    CANCELLED
  }

  private final delayq.v1.Message proto;
  private final JsonCodec codec;

  Message(delayq.v1.Message proto, JsonCodec codec) {
    this.proto = proto;
    this.codec = codec;
  }

  /** Returns all its fields. */
  public delayq.v1.Message proto() {
    return proto;
  }

  /** Returns the name of its queue. */
  public String queue() {
    return proto.getQueue();
  }

  /** Returns its id in that queue. */
  public String id() {
    return proto.getId();
  }

  /** Returns a value that differs for each use of the id, and stays the same through retries. */
  public String uid() {
    return proto.getUid();
  }

  /** Returns the body as text, however it was sent. */
  public String text() {
    return proto.hasText() ? proto.getText() : proto.getData().toStringUtf8();
  }

  /** Returns the body as bytes, however it was sent. */
  public byte[] data() {
    return proto.hasText()
        ? text().getBytes(StandardCharsets.UTF_8)
        : proto.getData().toByteArray();
  }

  /** Decodes the body with the client's {@link JsonCodec}. It fails for a digest. */
  @SuppressWarnings("unchecked")
  public <T> T json(Class<T> type) {
    return (T) json((Type) type);
  }

  /** Decodes the body as a generic type. */
  public Object json(Type type) {
    if (isDigest()) {
      throw new IllegalStateException("the message is a digest, so read its items, not its body");
    }
    return codec.read(text(), type);
  }

  /** Returns its headers. */
  public Map<String, String> headers() {
    return proto.getHeadersMap();
  }

  /** Says whether it is a digest, which has items instead of a body and headers. */
  public boolean isDigest() {
    return !digestKey().isEmpty();
  }

  /** Returns its key if it is a digest, or else an empty string. */
  public String digestKey() {
    return proto.getDigestKey();
  }

  /** Returns a digest's items in order of acceptance. Any other message has none. */
  public List<DigestItem> items() {
    return proto.getItemsList().stream().map(item -> new DigestItem(item, codec)).toList();
  }

  /** Returns its group, or an empty string. */
  public String group() {
    return proto.getGroup();
  }

  /** Returns its tags. */
  public List<String> tags() {
    return proto.getTagsList();
  }

  /** Returns when it is or was due. A retry moves this. */
  public Instant dueTime() {
    return Times.instant(proto.getDueTime());
  }

  /** Counts its deliveries, a running one included. */
  public int attempt() {
    return proto.getAttempt();
  }

  /** Returns why its latest delivery failed, or an empty string. */
  public String lastError() {
    return proto.getLastError();
  }

  /** Returns its state. */
  public State state() {
    return State.valueOf(proto.getState().name().substring("STATE_".length()));
  }
}
