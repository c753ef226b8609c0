package delayq;

import delayq.v1.Item;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;

/** One of the things that a digest has collected. */
public final class DigestItem {
  private final Item proto;
  private final JsonCodec codec;

  DigestItem(Item proto, JsonCodec codec) {
    this.proto = proto;
    this.codec = codec;
  }

  /** Returns the id of the message that added it. */
  public String id() {
    return proto.getId();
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

  /** Decodes the body with the client's {@link JsonCodec}. */
  @SuppressWarnings("unchecked")
  public <T> T json(Class<T> type) {
    return (T) json((Type) type);
  }

  /** Decodes the body as a generic type. */
  public Object json(Type type) {
    return codec.read(text(), type);
  }

  /** Returns its headers. */
  public Map<String, String> headers() {
    return proto.getHeadersMap();
  }

  /** Returns when it was accepted. */
  public Instant createTime() {
    return Times.instant(proto.getCreateTime());
  }
}
