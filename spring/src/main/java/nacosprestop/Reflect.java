package nacosprestop;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.util.ReflectionUtils;

/** Reads what libraries do not offer, or offer differently from version to version. Quick enough for each request. */
public final class Reflect {
  private static final Map<Class<?>, Map<String, Optional<Member>>> members = new ConcurrentHashMap<>();

  private Reflect() {}

  /** Follows a path of fields, and of methods written as "name()". Null if a step is missing. */
  public static Object get(Object owner, String... path) {
    Object value = owner;
    for (int step = 0; step < path.length && value != null; step++) {
      Member member = find(value.getClass(), path[step]);
      if (member instanceof Field) {
        value = ReflectionUtils.getField((Field) member, value);
      } else {
        value = member == null ? null : ReflectionUtils.invokeMethod((Method) member, value);
      }
    }
    return value;
  }

  public static boolean has(Object owner, String name) {
    return find(owner.getClass(), name) != null;
  }

  public static void set(Object owner, String field, Object value) {
    ReflectionUtils.setField((Field) find(owner.getClass(), field), owner, value);
  }

  private static Member find(Class<?> type, String name) {
    Map<String, Optional<Member>> known = members.get(type);
    Optional<Member> member = known == null ? null : known.get(name);
    if (member == null) {
      member = Optional.ofNullable(lookUp(type, name));
      members.computeIfAbsent(type, key -> new ConcurrentHashMap<>()).put(name, member);
    }
    return member.orElse(null);
  }

  private static Member lookUp(Class<?> type, String name) {
    AccessibleObject member = name.endsWith("()")
        ? ReflectionUtils.findMethod(type, name.replace("()", ""))
        : ReflectionUtils.findField(type, name);
    if (member != null) {
      member.setAccessible(true);
    }
    return (Member) member;
  }
}
