package nacosprestop.acknowledge;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import nacosprestop.pod.AppFile;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.env.Environment;

/** The services whose instances the app's own code has read. It may keep them anywhere, so nobody can vouch for it. */
public final class OwnReads {
  static final String[] LOCATOR_SETTINGS = {
    "spring.cloud.gateway.discovery.locator.", "spring.cloud.gateway.server.webflux.discovery.locator."
  };
  private static final String LOCATOR = "org.springframework.cloud.gateway.discovery.";
  /** These only pass a read on. Whoever called them is the reader. */
  private static final String[] PASSING_ON = {
    "nacosprestop.", "org.springframework.aop.", "java.lang.reflect.", "jdk.internal.reflect.", "sun.reflect.",
    "com.sun.proxy.", "jdk.proxy", "org.springframework.cglib.", "org.springframework.cloud.client.discovery.composite.",
    "com.alibaba.cloud.nacos.NacosDiscoveryProperties", "com.alibaba.cloud.nacos.discovery.NacosServiceDiscovery",
    "com.alibaba.cloud.nacos.discovery.NacosDiscoveryClient"
  };
  /** These keep no list, or keep it where a Balancer looks. */
  private static final String[] STOCK = {
    "com.alibaba.cloud.nacos.", "org.springframework.cloud.loadbalancer.core.DiscoveryClientServiceInstance"
  };

  private final Set<String> services = ConcurrentHashMap.newKeySet();
  private final Environment settings;
  private final AppFile appFile;

  public OwnReads(Environment settings, AppFile appFile) {
    this.appFile = appFile;
    this.settings = settings;
  }

  /** Whether the running call was made by a stock part of Spring Cloud. */
  public boolean isStockCall() {
    String reader = reader();
    return startsWithAny(reader, STOCK) || reader.startsWith(LOCATOR) && locatorUsesBalancer();
  }

  /** Notes that the running call reads this service. */
  public void add(String service) {
    if (service != null && !has(service)) {
      add(service, reader());
    }
  }

  void add(String service, String reader) {
    if (services.add(service)) {
      appFile.put("silentFor", services);
      LogFactory.getLog(OwnReads.class).info(
          "The instances of " + service + " are read by " + reader + ", so their removal will not be acknowledged");
    }
  }

  private static String reader() {
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      if (!startsWithAny(name, PASSING_ON) && !name.contains("CGLIB$$")) {
        return name;
      }
    }
    return "unknown code";
  }

  boolean has(String service) {
    return services.contains(service);
  }

  /** With another expression, the gateway's routes may hold an instance's own address. */
  private boolean locatorUsesBalancer() {
    return Stream.of(LOCATOR_SETTINGS).allMatch(prefix -> settings.getProperty(prefix + "url-expression", "'lb:").startsWith("'lb:"));
  }

  private static boolean startsWithAny(String name, String[] prefixes) {
    for (String prefix : prefixes) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }
}
