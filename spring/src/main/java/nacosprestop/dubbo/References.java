package nacosprestop.dubbo;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.common.extension.Activate;
import org.apache.dubbo.registry.integration.RegistryProtocol;
import org.apache.dubbo.registry.integration.RegistryProtocolListener;
import org.apache.dubbo.rpc.Exporter;
import org.apache.dubbo.rpc.cluster.ClusterInvoker;

/** Hears from Dubbo of each reference to a service in a registry. Like RegistryHook, it must load without Spring. */
@Activate(order = -1)
public final class References implements RegistryProtocolListener {
  static final Set<Object> all = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  @Override
  public void onRefer(RegistryProtocol protocol, ClusterInvoker<?> reference, URL url) {
    all.add(reference);
  }

  /** Dubbo 3's form of the above. */
  public void onRefer(RegistryProtocol protocol, ClusterInvoker<?> reference, URL url, URL registry) {
    all.add(reference);
  }

  @Override
  public void onExport(RegistryProtocol protocol, Exporter<?> exporter) {}

  @Override
  public void onDestroy() {}
}
