package lab;

import com.alibaba.cloud.nacos.NacosDiscoveryProperties;
import com.alibaba.cloud.nacos.NacosServiceManager;
import com.alibaba.cloud.nacos.registry.NacosRegistration;
import com.alibaba.cloud.nacos.registry.NacosServiceRegistry;
import com.alibaba.nacos.api.NacosFactory;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.client.naming.NacosNamingService;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.context.ApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** The ways in which an app's own code uses Nacos. Each read answers with the number of instances. */
@RestController
@RequestMapping("/own")
public class OwnCode {
  @Autowired ApplicationContext context;
  @Autowired NacosServiceManager nacos;
  @Autowired NacosDiscoveryProperties settings;

  @GetMapping("/discovery-client/{service}")
  int discoveryClient(@PathVariable String service) {
    return context.getBean(DiscoveryClient.class).getInstances(service).size();
  }

  @GetMapping("/reactive-client/{service}")
  Mono<Long> reactiveClient(@PathVariable String service) {
    return context.getBean(ReactiveDiscoveryClient.class).getInstances(service).count();
  }

  @GetMapping("/naming-service/{service}")
  int namingService(@PathVariable String service) throws NacosException {
    return ((NacosNamingService) nacos.getNamingService()).getAllInstances(service).size();
  }

  @GetMapping("/second-client/{service}")
  int secondClient(@PathVariable String service) throws NacosException {
    return NacosFactory.createNamingService(settings.getServerAddr()).getAllInstances(service).size();
  }

  @GetMapping("/deregister")
  void deregister() {
    context.getBean(NacosServiceRegistry.class).deregister(context.getBean(NacosRegistration.class));
  }
}
