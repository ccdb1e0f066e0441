package nacosprestop.acknowledge;

/** A client-side load balancer that keeps instance lists on top of the Nacos client's. */
public interface Balancer {
  /** Whether the app has called this service through this balancer. */
  boolean serves(String service);

  /** Brings the service's list up to date with the Nacos client's. */
  void refresh(String service);

  /** Whether a request could still go to this instance. True when that cannot be told. */
  boolean mayChoose(String service, String ip, int port);
}
