package lab;

import com.alibaba.cloud.nacos.NacosServiceManager;
import com.alibaba.cloud.nacos.registry.NacosRegistration;
import com.alibaba.nacos.api.exception.NacosException;
import jakarta.annotation.PreDestroy;
import java.io.File;
import java.util.List;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.client.discovery.event.InstanceRegisteredEvent;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.core.task.TaskExecutor;
import org.springframework.http.HttpStatus;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/**
 * A Spring Cloud Alibaba provider. It reports on stdout, because a test that asked over HTTP would
 * itself count as a caller.
 */
@SpringBootApplication(proxyBeanMethods = false)
@EnableScheduling
@RestController
public class App {
  @Autowired NacosServiceManager nacos;
  @Autowired NacosRegistration self;

  @Autowired
  @Qualifier("applicationTaskExecutor")
  TaskExecutor executor;

  /** More services to join, so that one JVM can be the surviving instance of many experiments. */
  @Value("${lab.services:}")
  List<String> services;

  @Value("${lab.scheduled-ms:300}")
  long scheduledMs;

  @Value("${lab.close-ms:0}")
  long closeMs;

  /** Until the runner has finished, calls fail, as they do in an app that loads its data there. */
  @Value("${lab.needs-runner:false}")
  volatile boolean isCold;

  /** A release that starts, and then fails every call and its health check. */
  @Value("${lab.broken:}")
  String broken;

  public static void main(String[] args) {
    SpringApplication.run(App.class, args);
    report("ready");
  }

  /** Stands for a warm-up. */
  @Bean
  ApplicationRunner runner(@Value("${lab.runner-ms:0}") long ms) {
    return arguments -> {
      work("runner", ms);
      isCold = false;
    };
  }

  @EventListener(InstanceRegisteredEvent.class)
  void joinServices() throws NacosException {
    report("registered");
    for (String service : services) {
      nacos.getNamingService().registerInstance(service, self.getHost(), self.getPort());
    }
  }

  @GetMapping("/hello")
  String hello() {
    report("request");
    if (isCold || !broken.isEmpty() || new File("/tmp/down").exists()) {
      throw new ResponseStatusException(HttpStatus.SERVICE_UNAVAILABLE);
    }
    return self.getHost();
  }

  @GetMapping("/health")
  void health() {
    if (isCold || !broken.isEmpty() || new File("/tmp/ill").exists()) {
      report("unhealthy");
      throw new ResponseStatusException(HttpStatus.SERVICE_UNAVAILABLE);
    }
  }

  @GetMapping("/slow")
  String slow(@RequestParam long ms) {
    work("slow", ms);
    return self.getHost();
  }

  @GetMapping("/async")
  String async(@RequestParam long ms) {
    executor.execute(() -> work("async", ms));
    return self.getHost();
  }

  @Scheduled(cron = "${lab.cron:-}")
  void scheduled() {
    work("scheduled", scheduledMs);
  }

  /** Stands for what a real app does last, such as flushing buffers. */
  @PreDestroy
  void close() {
    work("close", closeMs);
  }

  private static void work(String name, long ms) {
    report(name + "-started");
    try {
      Thread.sleep(ms);
    } catch (InterruptedException e) {
      throw new IllegalStateException(name + " was interrupted", e);
    }
    report(name + "-finished");
  }

  private static void report(String event) {
    System.out.println("@" + event + " " + System.currentTimeMillis());
  }
}
