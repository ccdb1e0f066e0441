package lab;

import org.apache.dubbo.config.RegistryConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;

/**
 * A Dubbo 3 provider, or without lab.services a consumer. An experiment's "service" is a Dubbo group
 * of the one interface.
 */
public class App {
  public static void main(String[] args) throws Exception {
    DubboBootstrap dubbo =
        DubboBootstrap.getInstance()
            .application(System.getProperty("lab.name"))
            .registry(new RegistryConfig("nacos://" + System.getProperty("lab.nacos")));
    String services = System.getProperty("lab.services");
    int port = Integer.getInteger("lab.port");
    if (services == null) Consumer.start(dubbo, port);
    else Provider.start(dubbo, port, services.split(","));
    report("ready");
    dubbo.await();
  }

  static void report(String event) {
    System.out.println("@" + event + " " + System.currentTimeMillis());
  }
}
