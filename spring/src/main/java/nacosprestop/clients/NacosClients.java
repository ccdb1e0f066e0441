package nacosprestop.clients;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.pojo.Instance;
import com.alibaba.nacos.client.naming.event.InstancesChangeEvent;
import com.alibaba.nacos.client.naming.event.InstancesChangeNotifier;
import com.alibaba.nacos.common.notify.NotifyCenter;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import nacosprestop.Daemons;
import nacosprestop.Json;
import nacosprestop.Reflect;
import nacosprestop.Safely;
import nacosprestop.pod.Admission;
import nacosprestop.pod.AppFile;
import nacosprestop.pod.SpringPhase;

/** All the naming clients that the starter follows. Keeps their gates and app.json up to date. */
public final class NacosClients {
  private static final long RETRY_SECONDS = 2;

  private final AppFile appFile;
  private final SpringPhase phase;
  private final Admission admission;
  private final List<NacosClient> clients = new CopyOnWriteArrayList<>();
  private final List<BooleanSupplier> laterRegistrations = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService reconciler = Daemons.pool("register", 1);
  private Future<?> retry;

  public NacosClients(AppFile appFile, SpringPhase phase, Admission admission) {
    this.appFile = appFile;
    this.phase = phase;
    this.admission = admission;
    phase.onChange(this::report);
    admission.admitted.onChange(isAdmitted -> reconciler.execute(this::reconcile));
  }

  public NacosClient follow(NamingService real, NacosClient.Use use) {
    NacosClient client = new NacosClient(real, use, phase::isReady, admission.admitted::isOn, () -> Safely.run("note a registration", () -> {
      phase.limitTheWait();
      report();
    }));
    clients.add(client);
    return client;
  }

  /** Adds a reason why an app that is ready, and has registered nothing, may still do so. */
  public void mayRegisterLater(BooleanSupplier reason) {
    laterRegistrations.add(reason);
  }

  /** The client that an event comes from. Null if that may be one which the app made itself. */
  public NacosClient senderOf(InstancesChangeEvent event) {
    Object scope = Reflect.get(event, "eventScope");
    List<NacosClient> senders = clients.stream()
        .filter(client -> Objects.equals(scope, Reflect.get(client.notifier, "eventScope")))
        .collect(Collectors.toList());
    // Clients before 1.4.4 and 2.1.1 do not sign their events.
    boolean isClear = senders.stream().map(NacosClient::namespace).distinct().count() == 1 && (scope != null || !hasOtherClients());
    return isClear ? senders.get(0) : null;
  }

  private boolean hasOtherClients() {
    Object publisher = NotifyCenter.getPublisher(InstancesChangeEvent.class);
    Collection<?> subscribers = (Collection<?>) Reflect.get(publisher, "subscribers");
    if (subscribers == null) {
      return publisher != null;
    }
    return subscribers.stream()
        .filter(InstancesChangeNotifier.class::isInstance)
        .anyMatch(notifier -> clients.stream().noneMatch(client -> client.notifier == notifier));
  }

  private void reconcile() {
    if (retry != null) {
      retry.cancel(false);
    }
    boolean isInStep = true;
    for (NacosClient client : clients) {
      isInStep &= admission.isOver() || client.gate.reconcile();
    }
    retry = isInStep ? null : reconciler.schedule(this::reconcile, RETRY_SECONDS, SECONDS);
  }

  private void report() {
    if (phase.isClosing()) {
      return;
    }
    // Outside the lock, since it asks Spring for beans.
    boolean isDone = phase.hasFinished() && !hasOtherClients() && laterRegistrations.stream().noneMatch(BooleanSupplier::getAsBoolean);
    report(isDone);
  }

  private synchronized void report(boolean isDoneRegistering) {
    Set<Object> registries = new LinkedHashSet<>();
    Set<Object> services = new LinkedHashSet<>();
    for (NacosClient client : clients) {
      if (client.hasRegistered) {
        registries.add(client.registry());
      }
      for (Registration each : client.gate.wanted) {
        for (Instance instance : each.instances) {
          services.add(Json.object("namespace", client.namespace(), "group", each.group, "service", each.service,
              "ip", instance.getIp(), "port", instance.getPort()));
        }
      }
    }
    if (registries.isEmpty()) {
      appFile.put("registers", isDoneRegistering ? false : null);
    } else {
      appFile.put("nacos", registries, "registers", true, "services", services, "withdraws", true);
    }
  }
}
