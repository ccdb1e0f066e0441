package lab;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.dubbo.common.utils.NetUtils;
import org.apache.dubbo.config.ProtocolConfig;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;

class Provider implements Greeter {
  static void start(DubboBootstrap dubbo, int port, String[] groups) {
    dubbo.protocol(new ProtocolConfig("dubbo", port));
    for (String group : groups) {
      ServiceConfig<Greeter> service = new ServiceConfig<>();
      service.setInterface(Greeter.class);
      service.setGroup(group);
      service.setRef(new Provider());
      dubbo.service(service);
    }
    dubbo.start();
    Runtime.getRuntime().addShutdownHook(new Thread(Provider::close));
  }

  @Override
  public String hello() {
    App.report("request");
    return NetUtils.getLocalHost();
  }

  /** Stands for what a real app does last, such as flushing buffers. */
  private static void close() {
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(Long.getLong("lab.close-ms", 0)));
  }
}
