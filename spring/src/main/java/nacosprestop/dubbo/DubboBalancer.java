package nacosprestop.dubbo;

import java.util.List;
import java.util.stream.Stream;
import nacosprestop.Reflect;
import nacosprestop.acknowledge.Balancer;
import org.apache.dubbo.rpc.Invoker;
import org.apache.dubbo.rpc.cluster.ClusterInvoker;
import org.apache.dubbo.rpc.cluster.Directory;

/**
 * Dubbo's address lists. A reference finds one provider under several names in Nacos, and may call it on another port
 * than the registered one. So it has let go only when no list at all has the provider's IP address.
 */
public final class DubboBalancer implements Balancer {
  @Override
  public boolean serves(String service) {
    return !References.all.isEmpty();
  }

  @Override
  public void refresh(String service) {
    // Dubbo follows each push by itself, and DubboClients has turned its delay off.
  }

  @Override
  public boolean mayChoose(String service, String ip, int port) {
    return Stream.of(References.all.toArray()).anyMatch(reference -> reaches(reference, ip));
  }

  private static boolean reaches(Object invoker, String ip) {
    if (invoker == null) {
      return false;
    }
    // A reference keeps one list by interface and one by application, and may switch between them.
    if (Reflect.has(invoker, "serviceDiscoveryInvoker")) {
      return reaches(Reflect.get(invoker, "invoker"), ip) || reaches(Reflect.get(invoker, "serviceDiscoveryInvoker"), ip);
    }
    if (!(invoker instanceof ClusterInvoker)) {
      return withoutBrackets(((Invoker<?>) invoker).getUrl().getHost()).equals(withoutBrackets(ip));
    }
    Directory<?> directory = ((ClusterInvoker<?>) invoker).getDirectory();
    List<? extends Invoker<?>> providers = directory.isDestroyed() ? null : directory.getAllInvokers();
    if (providers != null) {
      for (Invoker<?> provider : providers) {
        if (reaches(provider, ip)) {
          return true;
        }
      }
    }
    return false;
  }

  private static String withoutBrackets(String ip) {
    return ip.replace("[", "").replace("]", "");
  }
}
