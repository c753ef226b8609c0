package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.Duration;
import delayq.v1.ScheduleRequest;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Checks a request against the server's limits, when its caller would not hear the answer. */
final class Limits {
  private static final Pattern QUEUE = Pattern.compile("[\\w.:-]{1,128}");

  private Limits() {}

  static void require(boolean condition, String rule) {
    if (!condition) {
      throw new IllegalArgumentException(rule);
    }
  }

  static void checkQueue(String queue) {
    require(
        QUEUE.matcher(queue).matches(), "a queue's name must be 1 to 128 of A-Z a-z 0-9 . _ : -");
  }

  static void checkTarget(String queue, String id) {
    checkQueue(queue);
    require(bytes(id) <= 256, "an id must be at most 256 bytes");
  }

  static void checkTag(String tag) {
    require(!tag.isEmpty() && bytes(tag) <= 128, "a tag must be 1 to 128 bytes");
  }

  static void checkDelay(Duration delay) {
    require(delay.getSeconds() >= 0 && delay.getNanos() >= 0, "a delay must not be negative");
  }

  static void checkContent(ByteString data, String text, Map<String, String> headers) {
    require(data.size() + bytes(text) <= 1 << 20, "a body must be at most 1 MiB");
    int size = headers.entrySet().stream().mapToInt(it -> bytes(it.getKey() + it.getValue())).sum();
    require(
        headers.size() <= 64 && size <= 16 << 10, "there can be 64 headers, with 16 KiB in all");
  }

  static void checkMessage(ScheduleRequest request) {
    checkTarget(request.getQueue(), request.getId());
    checkDelay(request.getDelay());
    checkContent(request.getData(), request.getText(), request.getHeadersMap());
    require(
        bytes(request.getGroup()) <= 128 && !request.getGroup().contains("/"),
        "a group is up to 128 bytes, with no /");
    require(Math.abs((long) request.getPriority()) <= 2, "a priority must be from -2 to 2");
    require(Set.copyOf(request.getTagsList()).size() <= 8, "there can be 8 tags");
    request.getTagsList().forEach(Limits::checkTag);
    require(bytes(request.getDigest().getKey()) <= 200, "a digest's key must be 1 to 200 bytes");
  }

  private static int bytes(String text) {
    return text.getBytes(UTF_8).length;
  }
}
