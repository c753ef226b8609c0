package delayq;

import com.google.protobuf.ByteString;
import delayq.v1.UpdateRequest;
import java.util.Map;
import java.util.Objects;

/**
 * What an update changes: the body, the headers or both. A part that is not given stays as it is,
 * and one that is given empty is cleared. Each method changes this object and returns it.
 */
public final class Change {
  private final UpdateRequest.Builder request = UpdateRequest.newBuilder();
  private Object json;
  private boolean hasHeaders;

  /** Sets a body of text. */
  public Change text(String text) {
    requireNoBody();
    request.setText(text);
    return this;
  }

  /** Sets a body of bytes. */
  public Change data(byte[] data) {
    requireNoBody();
    request.setData(ByteString.copyFrom(data));
    return this;
  }

  /** Sets a body that the client's {@link JsonCodec} encodes. */
  public Change json(Object value) {
    requireNoBody();
    json = Objects.requireNonNull(value, "value");
    return this;
  }

  /** Replaces all the message's headers. */
  public Change headers(Map<String, String> headers) {
    request.clearHeaders().putAllHeaders(headers);
    hasHeaders = true;
    return this;
  }

  UpdateRequest request(String queue, Target target, JsonCodec codec) {
    Limits.require(hasBody() || hasHeaders, "give a body or headers to change");
    var copy = request.clone().setQueue(queue).setId(target.id).setIfUid(target.uid);
    // Without a mask, the server would take empty headers to mean that they stay.
    if (hasBody()) {
      copy.getUpdateMaskBuilder().addPaths("body");
    }
    if (hasHeaders) {
      copy.getUpdateMaskBuilder().addPaths("headers");
    }
    return (json == null ? copy : copy.setText(codec.write(json))).build();
  }

  private boolean hasBody() {
    return json != null || request.hasText() || request.hasData();
  }

  private void requireNoBody() {
    if (hasBody()) {
      throw new IllegalStateException("give only one of text, data and json");
    }
  }
}
