package nacosprestop.clients;

import com.alibaba.cloud.nacos.NacosDiscoveryProperties;
import com.alibaba.cloud.nacos.NacosServiceManager;
import com.alibaba.cloud.nacos.registry.NacosAutoServiceRegistration;
import com.alibaba.nacos.api.naming.NamingService;
import java.util.Properties;
import nacosprestop.Proxies;
import nacosprestop.Reflect;
import nacosprestop.Safely;
import nacosprestop.Sidecars;
import nacosprestop.acknowledge.OwnReads;
import nacosprestop.pod.SpringPhase;
import org.springframework.context.ConfigurableApplicationContext;

/** Takes the place of the bean that hands out Spring Cloud Alibaba's naming client. */
public class CloudClients extends NacosServiceManager {
  private static final String REACTIVE_CLIENT = "com.alibaba.cloud.nacos.discovery.reactive.NacosReactiveDiscoveryClient";
  private static final String SHUTDOWN_SLEEP = "gracefulShutdownWaitTime";
  private static final Integer DEFAULT_SHUTDOWN_SLEEP_MS = 10_000;

  private final NacosClients clients;
  private final OwnReads ownReads;
  private volatile NacosDiscoveryProperties discovery;
  private NacosClient current;
  private NamingService watched;

  /** Not private, and the class not final: an app's aspects may make Spring subclass any bean. */
  protected CloudClients(NacosClients clients, OwnReads ownReads) {
    this.clients = clients;
    this.ownReads = ownReads;
  }

  public static void install(
      ConfigurableApplicationContext context, NacosClients clients, OwnReads ownReads, SpringPhase phase, Sidecars sidecars) {
    CloudClients manager = new CloudClients(clients, ownReads);
    Safely.replaceBeans(context, NacosServiceManager.class, bean -> bean.getClass() == NacosServiceManager.class ? manager : bean);
    Safely.replaceBeans(context, NacosDiscoveryProperties.class, bean -> manager.discovery = bean);
    Safely.replaceBeans(context, Object.class, bean -> bean.getClass().getName().equals(REACTIVE_CLIENT) ? manager.watchReactive(bean) : bean);
    // An app with no web server of its own registers only if its code says so.
    clients.mayRegisterLater(() -> Reflect.has(context, "getWebServer()") && manager.isSetToRegister(context));
    phase.onChange(() -> {
      if (phase.isClosing()) {
        manager.skipShutdownSleep(sidecars);
      }
    });
  }

  @Override
  public NamingService getNamingService() {
    return viewOf(super.getNamingService());
  }

  @Override
  @SuppressWarnings("deprecation")
  public NamingService getNamingService(Properties properties) {
    return viewOf(super.getNamingService(properties));
  }

  private NamingService viewOf(NamingService real) {
    NamingService[] view = {real};
    if (discovery != null) {
      Safely.run("follow Spring Cloud's Nacos client", () -> view[0] = viewOf(real, ownReads.isStockCall()));
    }
    return view[0];
  }

  private synchronized NamingService viewOf(NamingService real, boolean isForStockCode) {
    // A refresh of the settings makes a new client.
    if (current == null || current.real != real) {
      current = clients.follow(real, new NacosClient.Use(
          discovery.getNacosProperties()::getProperty,
          (service, ip) -> ip.equals(discovery.getIp()),
          service -> service.equals(discovery.getService())));
      watched = null;
    }
    if (isForStockCode) {
      return current.gated;
    }
    if (watched == null) {
      watched = watch(current);
    }
    return watched;
  }

  private NamingService watch(NacosClient client) {
    return Proxies.ofSameClass(client.real, call -> {
      String method = call.getMethod().getName();
      if (method.equals("getAllInstances") || method.startsWith("select") || method.equals("subscribe")) {
        ownReads.add((String) call.getArguments()[0]);
      }
      return client.invoke(call.getMethod(), call.getArguments());
    });
  }

  /** It reads on another thread, where the reader can no longer be told. */
  private Object watchReactive(Object discoveryClient) {
    return Proxies.ofSameClass(discoveryClient, call -> {
      if (call.getMethod().getName().equals("getInstances") && !ownReads.isStockCall()) {
        ownReads.add((String) call.getArguments()[0]);
      }
      return call.proceed();
    });
  }

  private boolean isSetToRegister(ConfigurableApplicationContext context) {
    return context.getBeanNamesForType(NacosAutoServiceRegistration.class, false, false).length > 0
        && (discovery == null || discovery.isRegisterEnabled());
  }

  /** From 2023.0.3.3 it sleeps at SIGTERM for callers to let go. After the sidecar's release, they have. */
  private void skipShutdownSleep(Sidecars sidecars) {
    if (DEFAULT_SHUTDOWN_SLEEP_MS.equals(Reflect.get(discovery, SHUTDOWN_SLEEP))) {
      Sidecars.State state = sidecars.ownState();
      if (state != null && state.isReleased) {
        Reflect.set(discovery, SHUTDOWN_SLEEP, 0);
      }
    }
  }
}
