package nacosprestop.clients;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.alibaba.nacos.api.common.Constants;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.pojo.Instance;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** One thing that the app asked its Nacos client to register, and how far Nacos has it. */
final class Registration {
  // Until then, Nacos may not show an instance only because it is new.
  private static final long SHOWN_WITHIN_NS = SECONDS.toNanos(2);

  final String service;
  final String group;
  final List<Instance> instances = new CopyOnWriteArrayList<>();
  final boolean isBatch;
  /** Also after a failed call, which the client may repeat by itself. */
  boolean mayBeInNacos;
  boolean isInNacos;
  private long enteredAt;

  /** Reads the arguments of any overload of NamingService's register and deregister methods. */
  Registration(Object[] arguments) {
    int last = arguments.length - 1;
    isBatch = arguments[last] instanceof List;
    int instanceAt = last;
    if (isBatch) {
      ((List<?>) arguments[last]).forEach(instance -> instances.add((Instance) instance));
    } else if (arguments[last] instanceof Instance) {
      instances.add((Instance) arguments[last]);
    } else {
      boolean hasCluster = !(arguments[last] instanceof Integer);
      instanceAt = last - (hasCluster ? 2 : 1);
      Instance instance = new Instance();
      instance.setIp((String) arguments[instanceAt]);
      instance.setPort((Integer) arguments[instanceAt + 1]);
      instance.setClusterName(hasCluster ? (String) arguments[last] : Constants.DEFAULT_CLUSTER_NAME);
      instances.add(instance);
    }
    service = (String) arguments[0];
    group = instanceAt == 2 ? (String) arguments[1] : Constants.DEFAULT_GROUP;
  }

  boolean isOfSameService(Registration other) {
    return service.equals(other.service) && group.equals(other.group);
  }

  boolean hasAddressOf(Instance other) {
    return instances.stream().anyMatch(instance -> instance.toInetAddr().equals(other.toInetAddr()));
  }

  void markEntered() {
    isInNacos = true;
    enteredAt = System.nanoTime();
  }

  void enter(NamingService naming) throws Exception {
    mayBeInNacos = true;
    if (isBatch) {
      // Not in the 1.x client that this is compiled against.
      NamingService.class.getMethod("batchRegisterInstance", String.class, String.class, List.class)
          .invoke(naming, service, group, instances);
    } else {
      naming.registerInstance(service, group, instances.get(0));
    }
    markEntered();
  }

  /** Leaves alone what somebody has disabled or deleted: to deregister it and register it again would undo that. */
  void leave(NamingService naming) throws NacosException {
    if (isInNacos && System.nanoTime() - enteredAt > SHOWN_WITHIN_NS && isHidden(naming)) {
      return;
    }
    isInNacos = false;
    for (Instance instance : instances) {
      naming.deregisterInstance(service, group, instance);
    }
    mayBeInNacos = false;
  }

  private boolean isHidden(NamingService naming) {
    try {
      if (naming.getAllInstances(service, group, false).stream().noneMatch(shown -> shown.isEnabled() && hasAddressOf(shown))) {
        return true;
      }
      // If it registered as disabled, somebody has enabled it since. It comes back as it is now.
      instances.forEach(instance -> instance.setEnabled(true));
      return false;
    } catch (NacosException | RuntimeException unknown) {
      return false;
    }
  }

  @Override
  public String toString() {
    return group + "/" + service;
  }
}
