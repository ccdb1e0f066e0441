package lab;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.client.loadbalancer.LoadBalanced;
import org.springframework.cloud.openfeign.EnableFeignClients;
import org.springframework.cloud.openfeign.FeignClientBuilder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestTemplate;

/** Calls any service by name. The ribbon module builds this file too, so it stays Java 8. */
@SpringBootApplication(proxyBeanMethods = false)
@EnableFeignClients
public class App {
  public static void main(String[] args) {
    SpringApplication.run(App.class, args);
    System.out.println("@ready " + System.currentTimeMillis());
  }

  @Bean
  @LoadBalanced
  RestTemplate restTemplate() {
    return new RestTemplate();
  }

  public interface Provider {
    @GetMapping("/{path}")
    String get(@PathVariable("path") String path, @RequestParam("ms") long ms);
  }

  @RestController
  static class Calls {
    private final Map<String, Provider> clients = new ConcurrentHashMap<>();
    @Autowired ApplicationContext context;
    @Autowired RestTemplate rest;

    @GetMapping("/call/{service}/{path}")
    String feign(
        @PathVariable String service, @PathVariable String path, @RequestParam(defaultValue = "0") long ms) {
      return clients.computeIfAbsent(service, this::feignClient).get(path, ms);
    }

    @GetMapping("/plain/{service}/{path}")
    String plain(
        @PathVariable String service, @PathVariable String path, @RequestParam(defaultValue = "0") long ms) {
      return rest.getForObject("http://" + service + "/" + path + "?ms=" + ms, String.class);
    }

    @ExceptionHandler
    ResponseEntity<String> lost(Exception e) {
      return ResponseEntity.status(502).body(e.toString());
    }

    private Provider feignClient(String service) {
      return new FeignClientBuilder(context).forType(Provider.class, service).build();
    }
  }
}
