package nacosprestop.acknowledge;

import com.netflix.loadbalancer.ILoadBalancer;
import com.netflix.loadbalancer.ServerListUpdater;
import java.util.stream.Stream;
import org.springframework.cloud.netflix.ribbon.RibbonClientSpecification;
import org.springframework.cloud.netflix.ribbon.SpringClientFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;

/** Ribbon, under RestTemplate, Feign, Zuul or Hoxton's gateway. */
public final class RibbonBalancer implements Balancer {
  private final ApplicationContext context;

  private RibbonBalancer(ApplicationContext context) {
    this.context = context;
  }

  public static Balancer install(ConfigurableApplicationContext context) {
    context.getBeanFactory().registerSingleton(RibbonUpdater.class.getName(),
        new RibbonClientSpecification("default.nacos-prestop", new Class<?>[] {RibbonUpdater.Installer.class}));
    return new RibbonBalancer(context);
  }

  @Override
  public boolean serves(String service) {
    SpringClientFactory clients = clients();
    return clients != null && clients.getContextNames().contains(service);
  }

  @Override
  public void refresh(String service) {
    RibbonUpdater updater = updaterOf(service);
    if (updater != null) {
      updater.updateNow();
    }
  }

  @Override
  public boolean mayChoose(String service, String ip, int port) {
    ILoadBalancer balancer = clients().getLoadBalancer(service);
    // An updater of the app's own may yet write a list that it read before the change.
    return updaterOf(service) == null
        || Stream.concat(balancer.getAllServers().stream(), balancer.getReachableServers().stream())
            .anyMatch(server -> server.getHost().equals(ip) && server.getPort() == port);
  }

  private RibbonUpdater updaterOf(String service) {
    ServerListUpdater updater = clients().getProvider(service, ServerListUpdater.class).getIfUnique();
    return updater instanceof RibbonUpdater && ((RibbonUpdater) updater).isStarted() ? (RibbonUpdater) updater : null;
  }

  private SpringClientFactory clients() {
    return context.getBeanProvider(SpringClientFactory.class).getIfUnique();
  }
}
