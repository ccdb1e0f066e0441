package nacosprestop.clients;

import com.alibaba.nacos.api.common.Constants;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.pojo.Instance;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.NestedExceptionUtils;

/**
 * Keeps what the app wants registered through one client, and has it in Nacos only while the app is admitted. Spring
 * Cloud and Dubbo run as they always do, so what they or the app deregister is no longer wanted and never comes back.
 */
final class Gate {
  private static final Log log = LogFactory.getLog(Gate.class);

  /** The app's call, as it would run without the starter. */
  interface Call {
    Object proceed() throws Throwable;
  }

  final List<Registration> wanted = new CopyOnWriteArrayList<>();
  private final NamingService naming;
  private final BooleanSupplier isOpen;
  private boolean isFailing;

  Gate(NamingService naming, BooleanSupplier isOpen) {
    this.naming = naming;
    this.isOpen = isOpen;
  }

  synchronized void register(Registration added, Call call) throws Throwable {
    for (Registration old : wanted) {
      if (old.isOfSameService(added) && (old.isBatch || added.isBatch || old.hasAddressOf(added.instances.get(0)))) {
        added.mayBeInNacos |= old.mayBeInNacos;
        wanted.remove(old);
      }
    }
    wanted.add(added);
    if (isOpen.getAsBoolean()) {
      added.mayBeInNacos = true;
      call.proceed();
      added.markEntered();
    } else {
      log.info("Keeping " + added + " out of Nacos until this app is ready and admitted");
    }
  }

  synchronized void deregister(Registration removed, Call call) throws Throwable {
    boolean isKnownToBeOut = false;
    for (Registration old : wanted) {
      if (old.isOfSameService(removed) && old.instances.removeIf(removed::hasAddressOf)) {
        isKnownToBeOut = !old.mayBeInNacos;
      }
    }
    wanted.removeIf(old -> old.instances.isEmpty());
    if (!isKnownToBeOut) {
      call.proceed();
    }
  }

  /** Start-up code may call the app's own service, or look for itself in it. It finds itself, as it would without the gate. */
  List<?> withOwn(List<?> listed, Object[] query) {
    Object group = query.length > 1 && query[1] instanceof String ? query[1] : Constants.DEFAULT_GROUP;
    List<Object> all = new ArrayList<>(listed);
    for (Registration own : wanted) {
      if (own.service.equals(query[0]) && own.group.equals(group) && listed.stream().noneMatch(each -> own.hasAddressOf((Instance) each))) {
        own.instances.stream().filter(Instance::isEnabled).forEach(all::add);
      }
    }
    return all;
  }

  /** Makes Nacos agree with the admission. False if that is to be tried again. */
  synchronized boolean reconcile() {
    boolean isInStep = true;
    boolean hasFailed = false;
    for (Registration registration : wanted) {
      try {
        isInStep &= reconcile(registration);
      } catch (Exception failure) {
        if (!isFailing) {
          log.warn("Nacos did not take a change to " + registration + ". Trying again until it does: "
              + NestedExceptionUtils.getMostSpecificCause(failure));
        }
        hasFailed = true;
      }
    }
    isFailing = hasFailed;
    return isInStep && !hasFailed;
  }

  private boolean reconcile(Registration registration) throws Exception {
    if (isOpen.getAsBoolean()) {
      if (!registration.isInNacos) {
        registration.enter(naming);
        log.info("Registered " + registration + " in Nacos");
      }
    } else if (registration.mayBeInNacos) {
      registration.leave(naming);
      if (registration.mayBeInNacos) {
        // Whoever disabled it may enable it while the pod is still out.
        return false;
      }
      log.info("Withdrew " + registration + " from Nacos");
    }
    return true;
  }
}
