package nacosprestop;

import static nacosprestop.Starter.has;

import java.time.Duration;
import nacosprestop.acknowledge.Acknowledger;
import nacosprestop.acknowledge.CloudBalancer;
import nacosprestop.acknowledge.OwnReads;
import nacosprestop.acknowledge.RemovalWatcher;
import nacosprestop.acknowledge.RibbonBalancer;
import nacosprestop.agent.Agent;
import nacosprestop.clients.CloudClients;
import nacosprestop.clients.NacosClients;
import nacosprestop.dubbo.DubboBalancer;
import nacosprestop.dubbo.DubboClients;
import nacosprestop.dubbo.ReadOnlyNotice;
import nacosprestop.observe.Observers;
import nacosprestop.observe.ReactiveRequests;
import nacosprestop.observe.ServletRequests;
import nacosprestop.pause.Pauser;
import nacosprestop.pod.Admission;
import nacosprestop.pod.AppFile;
import nacosprestop.pod.SharedDir;
import nacosprestop.pod.SpringPhase;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;

/** Builds the parts that fit the app's libraries, before the app has made any bean. */
final class Wiring {
  static final String NACOS = "com.alibaba.nacos.client.naming.event.InstancesChangeEvent";

  private final ConfigurableApplicationContext context;
  private final boolean hasShortCaches;
  private final SharedDir sharedDir;
  private final Sidecars sidecars;
  private final AppFile appFile;
  private final SpringPhase phase;
  private final Admission admission;

  Wiring(ConfigurableApplicationContext context) {
    this.context = context;
    Environment settings = context.getEnvironment();
    hasShortCaches = settings.getProperty(Agent.SHORT_CACHES, Boolean.class, true);
    sharedDir = new SharedDir(settings.getProperty(Agent.SHARED_DIR, "/nacos-prestop"));
    // Not "nacos-prestop.port": Kubernetes sets NACOS_PRESTOP_PORT for a Service of that name.
    sidecars = new Sidecars(settings.getProperty("nacos-prestop.sidecar-port", Integer.class, sharedDir.sidecarPort()));
    appFile = new AppFile(sharedDir);
    Duration runnerWait = DurationStyle.detectAndParse(settings.getProperty("nacos-prestop.runner-wait", "60s").trim());
    phase = new SpringPhase(context, runnerWait);
    admission = new Admission(sidecars, sharedDir, phase);
  }

  void connect() {
    context.addApplicationListener(phase);
    appFile.put("ready", false);
    Safely.run("prepare to pause work", () -> Pauser.install(context, admission));
    if (has(NACOS)) {
      Safely.run("follow the Nacos clients", this::connectNacos);
    }
    // After the clients, so that the sidecar never reads "ready" without what the app registers.
    phase.onChange(() -> appFile.put("ready", phase.isReady()));
    if (sharedDir.exists()) {
      Safely.run("watch for scrapers and probes", this::connectObservers);
    }
    LogFactory.getLog(Starter.class).info("nacos-prestop: the starter is active" + (hasShortCaches ? "" : ", without short caches"));
  }

  private void connectNacos() {
    NacosClients clients = new NacosClients(appFile, phase, admission);
    OwnReads ownReads = new OwnReads(context.getEnvironment(), appFile);
    Acknowledger acknowledger = new Acknowledger(context.getEnvironment(), sidecars, ownReads);

    if (has("com.alibaba.cloud.nacos.NacosServiceManager")) {
      CloudClients.install(context, clients, ownReads, phase, sidecars);
    }
    if (has("org.apache.dubbo.registry.client.migration.MigrationInvoker")) {
      DubboClients.install(context, clients, phase, hasShortCaches);
      ReadOnlyNotice.install(admission);
      acknowledger.add(new DubboBalancer());
    }
    if (!hasShortCaches) {
      return;
    }
    if (has("org.springframework.cloud.netflix.ribbon.SpringClientFactory")) {
      acknowledger.add(RibbonBalancer.install(context));
    }
    if (has("org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier")) {
      acknowledger.add(CloudBalancer.install(context));
    }
    // Last: if a part above fails, nothing is acknowledged.
    RemovalWatcher.install(clients, acknowledger, phase);
    appFile.put("acknowledges", true);
  }

  private void connectObservers() {
    Observers observers = new Observers(appFile);
    for (String api : new String[] {"javax", "jakarta"}) {
      if (has(api + ".servlet.ServletRequestListener")) {
        ServletRequests.install(context, api, observers);
      }
    }
    if (has("org.springframework.web.reactive.DispatcherHandler")) {
      ReactiveRequests.install(context, observers);
    }
  }
}
