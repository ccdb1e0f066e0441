package nacosprestop.acknowledge;

import com.alibaba.nacos.api.naming.pojo.Instance;
import com.alibaba.nacos.api.naming.utils.NamingUtils;
import com.alibaba.nacos.client.naming.event.InstancesChangeEvent;
import com.alibaba.nacos.common.notify.Event;
import com.alibaba.nacos.common.notify.NotifyCenter;
import com.alibaba.nacos.common.notify.listener.Subscriber;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import nacosprestop.Safely;
import nacosprestop.clients.NacosClient;
import nacosprestop.clients.NacosClients;
import nacosprestop.pod.SpringPhase;

/** Turns the Nacos clients' "here is the new list" into "these instances left". */
public final class RemovalWatcher extends Subscriber<InstancesChangeEvent> {
  private final NacosClients clients;
  private final Acknowledger acknowledger;
  // Nacos delivers these events on one thread.
  private final Map<List<Object>, List<Instance>> previousLists = new HashMap<>();

  private RemovalWatcher(NacosClients clients, Acknowledger acknowledger) {
    this.clients = clients;
    this.acknowledger = acknowledger;
  }

  /** Subscribes before any bean can call a service, so that each service's first list is seen. */
  public static void install(NacosClients clients, Acknowledger acknowledger, SpringPhase phase) {
    RemovalWatcher watcher = new RemovalWatcher(clients, acknowledger);
    NotifyCenter.registerSubscriber(watcher);
    phase.onDestroy(() -> NotifyCenter.deregisterSubscriber(watcher));
  }

  @Override
  public void onEvent(InstancesChangeEvent event) {
    Safely.run("follow a change in Nacos", () -> compare(event));
  }

  private void compare(InstancesChangeEvent event) {
    // A 1.x client names the service "group@@name".
    String name = event.getServiceName();
    String service = NamingUtils.getServiceName(name);
    String group = name.equals(service) ? event.getGroupName() : NamingUtils.getGroupName(name);
    NacosClient client = clients.senderOf(event);

    List<Instance> current = new ArrayList<>(event.getHosts());
    List<Instance> previous = previousLists.put(Arrays.asList(client, group, service, event.getClusters()), current);
    List<Instance> removed = previous == null ? new ArrayList<>() : previous;
    Set<String> addresses = current.stream().map(Instance::toInetAddr).collect(Collectors.toSet());
    removed.removeIf(instance -> addresses.contains(instance.toInetAddr()));
    acknowledger.onChange(client, group, service, removed);
  }

  @Override
  public Class<? extends Event> subscribeType() {
    return InstancesChangeEvent.class;
  }

  /** Some clients drop every event of a naming client unless this is overridden. */
  @Override
  public boolean scopeMatches(InstancesChangeEvent event) {
    return true;
  }
}
