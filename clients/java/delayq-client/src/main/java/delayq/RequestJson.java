package delayq;

import static java.util.stream.Collectors.joining;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Duration;
import com.google.protobuf.FieldMask;
import com.google.protobuf.MapEntry;
import com.google.protobuf.MessageOrBuilder;
import com.google.protobuf.Timestamp;
import java.util.Base64;
import java.util.List;
import java.util.Locale;

/** Writes a request as JSON. Protobuf's own printer would make every user depend on Gson. */
final class RequestJson {
  private RequestJson() {}

  static String of(Object value) {
    if (value instanceof String text) {
      return quoted(text);
    } else if (value instanceof ByteString bytes) {
      return quoted(Base64.getEncoder().encodeToString(bytes.toByteArray()));
    } else if (value instanceof EnumValueDescriptor choice) {
      return quoted(choice.getName());
    } else if (value instanceof Duration time) {
      return String.format(Locale.ROOT, "\"%d.%09ds\"", time.getSeconds(), time.getNanos());
    } else if (value instanceof Timestamp time) {
      return quoted(Times.instant(time).toString());
    } else if (value instanceof FieldMask mask) {
      return quoted(String.join(",", mask.getPathsList()));
    } else if (value instanceof MapEntry<?, ?> entry) {
      return of(entry.getKey()) + ":" + of(entry.getValue());
    } else if (value instanceof List<?> items) {
      String all = items.stream().map(RequestJson::of).collect(joining(","));
      return items.get(0) instanceof MapEntry ? "{" + all + "}" : "[" + all + "]";
    } else if (value instanceof MessageOrBuilder message) {
      return message.getAllFields().entrySet().stream()
          .map(field -> quoted(field.getKey().getJsonName()) + ":" + of(field.getValue()))
          .collect(joining(",", "{", "}"));
    }
    return value.toString();
  }

  private static String quoted(String text) {
    var out = new StringBuilder("\"");
    for (char letter : text.toCharArray()) {
      if (letter < ' ') {
        out.append(String.format("\\u%04x", (int) letter));
      } else {
        out.append(letter == '"' || letter == '\\' ? "\\" : "").append(letter);
      }
    }
    return out.append('"').toString();
  }
}
