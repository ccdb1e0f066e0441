package nacosprestop.acknowledge;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cache.concurrent.ConcurrentMapCache;

/** LoadBalancer's instance lists, each kept for a second or until Nacos changes it. */
final class ShortCache extends ConcurrentMapCache {
  static final String NAME = "CachingServiceInstanceListSupplierCache";
  private static final long KEPT_NS = SECONDS.toNanos(1);
  // LoadBalancer reads and then stores with no lock, so a read from before a change may come to be stored after it.
  private static final long STALE_READS_NS = SECONDS.toNanos(5);

  private final Map<Object, Long> storedAt = new ConcurrentHashMap<>();
  private final Map<Object, Long> changedAt = new ConcurrentHashMap<>();

  ShortCache() {
    super(NAME);
  }

  synchronized void onChange(String service) {
    changedAt.put(service, System.nanoTime());
    evict(service);
  }

  @Override
  public synchronized void put(Object service, Object instances) {
    if (!isWithin(STALE_READS_NS, changedAt.get(service))) {
      super.put(service, instances);
      storedAt.put(service, System.nanoTime());
    }
  }

  @Override
  protected Object lookup(Object service) {
    return isWithin(KEPT_NS, storedAt.get(service)) ? super.lookup(service) : null;
  }

  private static boolean isWithin(long spanNs, Long since) {
    return since != null && System.nanoTime() - since < spanNs;
  }
}
