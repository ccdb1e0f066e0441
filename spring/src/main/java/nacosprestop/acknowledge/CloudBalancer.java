package nacosprestop.acknowledge;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import nacosprestop.Reflect;
import nacosprestop.Safely;
import org.springframework.cache.Cache;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.cache.LoadBalancerCacheManager;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;

/** Spring Cloud LoadBalancer, under RestTemplate, WebClient, Feign or the gateway. */
public final class CloudBalancer implements Balancer {
  private final ApplicationContext context;
  private final ShortCache cache = new ShortCache();

  private CloudBalancer(ApplicationContext context) {
    this.context = context;
  }

  /** Swaps the cache itself, since a property would lose to Nacos Config. */
  public static Balancer install(ConfigurableApplicationContext context) {
    CloudBalancer balancer = new CloudBalancer(context);
    Safely.replaceBeans(context, LoadBalancerCacheManager.class, manager -> {
      // Both stock managers, with Caffeine and without, have this field. An app's own manager keeps its cache.
      @SuppressWarnings("unchecked")
      Map<String, Cache> caches = (Map<String, Cache>) Reflect.get(manager, "cacheMap");
      if (caches != null) {
        caches.put(ShortCache.NAME, balancer.cache);
      }
      return manager;
    });
    return balancer;
  }

  @Override
  public boolean serves(String service) {
    LoadBalancerClientFactory clients = clients();
    return clients != null && clients.getContextNames().contains(service);
  }

  @Override
  public void refresh(String service) {
    cache.onChange(service);
  }

  /** Asks the supplier that requests ask, since a health check or the app's own may keep a list. */
  @Override
  public boolean mayChoose(String service, String ip, int port) {
    ServiceInstanceListSupplier supplier = clients().getInstance(service, ServiceInstanceListSupplier.class);
    List<ServiceInstance> instances = supplier == null ? null : supplier.get().blockFirst(Duration.ofSeconds(1));
    return instances == null
        || instances.stream().anyMatch(instance -> instance.getHost().equals(ip) && instance.getPort() == port);
  }

  private LoadBalancerClientFactory clients() {
    return context.getBeanProvider(LoadBalancerClientFactory.class).getIfUnique();
  }
}
