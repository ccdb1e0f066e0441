package lab;

import org.apache.dubbo.common.utils.NetUtils;
import org.apache.dubbo.config.annotation.DubboReference;
import org.apache.dubbo.config.annotation.DubboService;
import org.apache.dubbo.config.spring.context.annotation.EnableDubbo;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * Provides Greeter in the Dubbo group lab.provides, or calls it in the group lab.calls on GET /call/ANYTHING/hello.
 * Also built for Spring Boot 2.3, so it stays Java 8.
 */
@SpringBootApplication(proxyBeanMethods = false)
@EnableDubbo
public class App {
  private static volatile boolean isWarm;

  public static void main(String[] args) {
    SpringApplication.run(App.class, args);
    report("ready");
  }

  /** Stands for a warm-up. */
  @Bean
  ApplicationRunner runner(@Value("${lab.runner-ms:0}") long ms) {
    return arguments -> {
      report("runner-started");
      Thread.sleep(ms);
      isWarm = true;
      report("runner-finished");
    };
  }

  @ConditionalOnProperty("lab.provides")
  @DubboService(group = "${lab.provides}")
  public static class Provider implements Greeter {
    /** Until the runner has finished, calls fail, as they do in an app that loads its data there. */
    @Value("${lab.needs-runner:false}")
    boolean needsRunner;

    @Override
    public String hello() {
      report("request");
      if (needsRunner && !isWarm) {
        throw new IllegalStateException("still warming up");
      }
      return NetUtils.getLocalHost();
    }
  }

  @ConditionalOnProperty("lab.calls")
  @RestController
  static class Consumer {
    @DubboReference(group = "${lab.calls}", check = false, retries = 0, timeout = 60_000)
    Greeter greeter;

    @GetMapping("/call/*/hello")
    String call() {
      return greeter.hello();
    }

    @ExceptionHandler
    ResponseEntity<String> lost(Exception e) {
      return ResponseEntity.status(502).body(e.toString());
    }
  }

  static void report(String event) {
    System.out.println("@" + event + " " + System.currentTimeMillis());
  }
}
