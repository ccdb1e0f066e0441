package nacosprestop.acknowledge;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.alibaba.nacos.api.naming.pojo.Instance;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nacosprestop.Daemons;
import nacosprestop.Sidecars;
import nacosprestop.clients.NacosClient;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.env.Environment;

/** Refreshes the balancers after a change, and acknowledges each instance that none of them can choose. */
public final class Acknowledger {
  private static final Log log = LogFactory.getLog(Acknowledger.class);
  private static final long[] RETRY_DELAYS_MS = {30, 100, 200, 500, 1500};
  // A dead pod's address holds a thread until the connect timeout, and must not delay the living.
  private static final int THREADS = 16;

  private final Environment settings;
  private final Sidecars sidecars;
  private final OwnReads ownReads;
  private final List<Balancer> balancers = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService workers = Daemons.pool("ack", THREADS);

  public Acknowledger(Environment settings, Sidecars sidecars, OwnReads ownReads) {
    this.settings = settings;
    this.sidecars = sidecars;
    this.ownReads = ownReads;
  }

  public void add(Balancer balancer) {
    balancers.add(balancer);
  }

  /** Returns at once. The client is null if it is neither Spring Cloud's nor Dubbo's. */
  void onChange(NacosClient client, String group, String service, List<Instance> removed) {
    if (client == null) {
      ownReads.add(service, "a Nacos client that the starter cannot follow");
    }
    if (client == null || removed.isEmpty()) {
      // A caller that drops old instances at once must learn of new ones at once too.
      workers.execute(() -> balancersOf(service).forEach(balancer -> balancer.refresh(service)));
      return;
    }
    for (Instance instance : removed) {
      workers.execute(() -> attempt(client, group, service, instance, 0));
    }
  }

  private void attempt(NacosClient client, String group, String service, Instance instance, int retries) {
    String name = service + " at " + instance.toInetAddr();
    try {
      // Checked anew on every attempt: the instance may have come back meanwhile.
      if (hasLetGo(client, service, instance)) {
        int status = sidecars.acknowledge(client.namespace(), group, service, instance.getIp(), instance.getPort());
        log.info("No longer calling " + name + "; its sidecar answered " + status);
        return;
      }
      log.debug("Not acknowledging " + name + ": it may still be chosen");
    } catch (IOException | RuntimeException failure) {
      // Usual for a pod that has no sidecar or is already gone.
      log.debug("Could not acknowledge " + name + ": " + failure);
    }
    if (retries < RETRY_DELAYS_MS.length) {
      workers.schedule(() -> attempt(client, group, service, instance, retries + 1), RETRY_DELAYS_MS[retries], MILLISECONDS);
    }
  }

  private boolean hasLetGo(NacosClient client, String service, Instance instance) {
    List<Balancer> used = balancersOf(service);
    used.forEach(balancer -> balancer.refresh(service));
    return !ownReads.has(service)
        && (!used.isEmpty() || client.onlyWatches(service) || hasRouteLocator())
        && used.stream().noneMatch(balancer -> balancer.mayChoose(service, instance.getIp(), instance.getPort()));
  }

  /** The gateway's route locator subscribes to every service, called or not. */
  private boolean hasRouteLocator() {
    return Stream.of(OwnReads.LOCATOR_SETTINGS).anyMatch(prefix -> settings.getProperty(prefix + "enabled", Boolean.class, false));
  }

  private List<Balancer> balancersOf(String service) {
    return balancers.stream().filter(balancer -> balancer.serves(service)).collect(Collectors.toList());
  }
}
