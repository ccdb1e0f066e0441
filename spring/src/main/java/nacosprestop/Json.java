package nacosprestop;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Writes JSON with the JDK alone, since apps differ in their JSON libraries. */
public final class Json {
  private Json() {}

  /** Takes names and values in turn, and leaves null values out. */
  public static Map<String, Object> object(Object... pairs) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int at = 0; at < pairs.length; at += 2) {
      if (pairs[at + 1] != null) {
        object.put((String) pairs[at], pairs[at + 1]);
      }
    }
    return object;
  }

  public static String write(Object value) {
    if (value instanceof Map) {
      StringJoiner fields = new StringJoiner(",", "{", "}");
      ((Map<?, ?>) value).forEach((name, field) -> fields.add(write(name) + ":" + write(field)));
      return fields.toString();
    }
    if (value instanceof Collection) {
      StringJoiner items = new StringJoiner(",", "[", "]");
      ((Collection<?>) value).forEach(item -> items.add(write(item)));
      return items.toString();
    }
    return value instanceof String ? quote((String) value) : String.valueOf(value);
  }

  private static String quote(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      json.append(c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
    }
    return json.append('"').toString();
  }
}
