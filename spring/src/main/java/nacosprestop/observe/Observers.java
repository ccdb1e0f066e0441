package nacosprestop.observe;

import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import nacosprestop.Json;
import nacosprestop.pod.AppFile;

/** The peers that have only ever scraped or probed a port. The sidecar need not wait for them. */
public final class Observers {
  private static final int MOST_OBSERVERS = 64;
  private static final int MOST_CALLERS = 10_000;
  // A gateway's or balancer's health check is not here: it checks because it means to call.
  private static final Pattern AGENTS = Pattern.compile("(kube-probe|Prometheus|Blackbox.Exporter|GrafanaAgent|Alloy)/|vm_promscrape|vmagent");

  /** A request, whatever server took it. */
  interface Request {
    String method();

    String path();

    String header(String name);

    /** Whether the server has taken the client's address from a proxy's header. */
    boolean isForwarded();
  }

  private final AppFile appFile;
  private final Set<String> callers = ConcurrentHashMap.newKeySet();
  private final Map<String, Object> observers = new LinkedHashMap<>();
  private volatile boolean hasGivenUp;

  public Observers(AppFile appFile) {
    this.appFile = appFile;
  }

  /** Runs before the request is answered. The address is the socket's, or null if that cannot be told. */
  void note(String address, int port, Request request) {
    if (address == null) {
      giveUp();
      return;
    }
    String peer = port + " " + address;
    if (!hasGivenUp && !callers.contains(peer)) {
      update(peer, onlyObserves(address, request) ? Json.object("address", address, "port", port) : null);
    }
  }

  static String addressOf(Object socket) {
    return socket instanceof InetSocketAddress ? ((InetSocketAddress) socket).getAddress().getHostAddress() : null;
  }

  /** A request that was not seen may have come from anyone. */
  synchronized void giveUp() {
    if (!hasGivenUp) {
      appFile.put("observers", null);
      hasGivenUp = true;
    }
  }

  private synchronized void update(String peer, Object observer) {
    if (hasGivenUp || callers.contains(peer)) {
      return;
    }
    // Once callers are no longer remembered, a new peer may be one.
    boolean hasRoom = callers.size() < MOST_CALLERS;
    boolean hasChanged = observer == null
        ? observers.remove(peer) != null
        : hasRoom && observers.size() < MOST_OBSERVERS && observers.put(peer, observer) == null;
    if (hasChanged) {
      appFile.put("observers", new ArrayList<>(observers.values()));
    }
    if (observer == null && hasRoom) {
      callers.add(peer);
    }
  }

  private static boolean onlyObserves(String address, Request request) {
    boolean isProxied = request.isForwarded() || request.header("X-Forwarded-For") != null || request.header("Forwarded") != null;
    if (isProxied || !request.method().equals("GET")) {
      return false;
    }
    String path = request.path();
    boolean isLocal = address.equals("127.0.0.1") || address.equals("0:0:0:0:0:0:0:1");
    return AGENTS.matcher(String.valueOf(request.header("User-Agent"))).lookingAt()
        || request.header("X-Prometheus-Scrape-Timeout-Seconds") != null
        || path.endsWith("/actuator/prometheus")
        || isLocal && path.contains("/actuator/health");
  }
}
