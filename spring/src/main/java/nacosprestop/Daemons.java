package nacosprestop;

import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** The starter's threads never keep a JVM alive. */
public final class Daemons {
  private Daemons() {}

  public static ThreadFactory named(String name) {
    CustomizableThreadFactory threads = new CustomizableThreadFactory("nacos-prestop-" + name + "-");
    threads.setDaemon(true);
    return threads;
  }

  /** Its threads end when idle, so it needs no shutdown. */
  public static ScheduledExecutorService pool(String name, int threads) {
    ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(threads, named(name));
    pool.setKeepAliveTime(10, TimeUnit.SECONDS);
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
