import java.lang.reflect.Field;
import java.net.InetAddress;

/** Runs a main class so that it listens on one address only, and ends with the process that started it. */
public class Confined {
  public static void main(String[] args) throws Exception {
    replaceWildcardAddress(InetAddress.getByName(args[0]));
    ProcessHandle.current().parent().ifPresent(parent -> parent.onExit().thenRun(() -> Runtime.getRuntime().halt(0)));
    Class.forName(args[1]).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
  }

  /** Nacos has no setting for its gRPC, Raft and UDP addresses, but each asks the JDK for the wildcard. */
  private static void replaceWildcardAddress(InetAddress host) throws Exception {
    Field implField = InetAddress.class.getDeclaredField("impl");
    implField.setAccessible(true);
    Object impl = implField.get(null);
    Field wildcard = impl.getClass().getDeclaredField("anyLocalAddress");
    wildcard.setAccessible(true);
    wildcard.set(impl, host);
  }
}
