package nacosprestop.dubbo;

import com.alibaba.nacos.api.naming.NamingService;
import java.lang.reflect.Proxy;
import java.util.LinkedList;
import java.util.List;
import java.util.function.UnaryOperator;
import nacosprestop.Reflect;
import nacosprestop.Safely;
import nacosprestop.clients.NacosClient;
import nacosprestop.clients.NacosClients;
import nacosprestop.pod.SpringPhase;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.registry.Registry;
import org.apache.dubbo.registry.RegistryFactory;
import org.springframework.context.ApplicationContext;

/** Puts a gate before each naming client of Dubbo's, as soon as Dubbo has made it. */
public final class DubboClients {
  // After its first ten, Dubbo 3 passes on at most one push in 5 s.
  private static final String DELAY = "delay-notification";
  /** The fields that lead from a registry to the holder of its clients, in Dubbo 2.7 to 3.3. */
  private static final String[] WAY_IN = {"registry", "serviceDiscovery", "namingService", "nacosConnectionManager"};

  private final NacosClients clients;
  private final boolean hasShortCaches;

  private DubboClients(NacosClients clients, boolean hasShortCaches) {
    this.clients = clients;
    this.hasShortCaches = hasShortCaches;
  }

  public static void install(ApplicationContext context, NacosClients clients, SpringPhase phase, boolean hasShortCaches) {
    RegistryHook.starter = new DubboClients(clients, hasShortCaches)::getRegistry;
    phase.onDestroy(() -> RegistryHook.starter = null);
    // A service may be exported after a delay, or on an operator's command.
    clients.mayRegisterLater(() -> context.getBeanNamesForType(ServiceConfig.class, false, false).length > 0);
  }

  private Registry getRegistry(RegistryFactory factory, URL url) {
    if (!"nacos".equals(url.getProtocol()) && !"nacos".equals(url.getParameter("registry"))) {
      return factory.getRegistry(url);
    }
    Registry registry = factory.getRegistry(hasShortCaches ? url.addParameter(DELAY, "0") : url);
    Safely.run("follow Dubbo's Nacos client", () -> gateClientsIn(registry, url));
    return registry;
  }

  private synchronized void gateClientsIn(Object holder, URL url) {
    UnaryOperator<NamingService> gate = real -> clients.follow(real, useOf(url)).gated;
    Object pool = Reflect.get(holder, "namingServiceList");
    if (pool != null && !(pool instanceof GatedPool)) {
      GatedPool gated = new GatedPool(gate);
      ((List<?>) pool).forEach(real -> gated.add((NamingService) real));
      Reflect.set(holder, "namingServiceList", gated);
    }
    for (String field : WAY_IN) {
      Object inner = Reflect.get(holder, field);
      if (inner instanceof NamingService) {
        if (!Proxy.isProxyClass(inner.getClass())) {
          Reflect.set(holder, field, gate.apply((NamingService) inner));
        }
      } else if (inner != null && inner != holder) {
        gateClientsIn(inner, url);
      }
    }
  }

  /** A provider subscribes to its own interfaces, and what a consumer calls is for DubboBalancer to say. */
  private static NacosClient.Use useOf(URL url) {
    return new NacosClient.Use(name -> setting(url, name), (service, ip) -> !service.startsWith("consumers:"), service -> true);
  }

  private static String setting(URL url, String name) {
    if (name.equals("serverAddr") && !url.hasParameter(name)) {
      return url.getHost() + ":" + url.getPort() + (url.hasParameter("backup") ? "," + url.getParameter("backup") : "");
    }
    String inAddress = name.equals("username") ? url.getUsername() : name.equals("password") ? url.getPassword() : null;
    return inAddress == null || inAddress.isEmpty() ? url.getParameter(name) : inAddress;
  }

  /** From 3.2, Dubbo adds a client when it needs another connection. */
  @SuppressWarnings("serial")
  private static final class GatedPool extends LinkedList<NamingService> {
    private final transient UnaryOperator<NamingService> gate;

    GatedPool(UnaryOperator<NamingService> gate) {
      this.gate = gate;
    }

    @Override
    public boolean add(NamingService real) {
      return super.add(gate.apply(real));
    }
  }
}
