package lab;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.stereotype.Component;

/** Keeps the first instance list of the service "cached" for good. */
@Component
public class OwnCache implements BeanPostProcessor {
  private final Map<Object, Object> lists = new ConcurrentHashMap<>();

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!name.equals("nacosDiscoveryClient")) return bean;
    ProxyFactory proxy = new ProxyFactory(bean);
    proxy.addAdvice((MethodInterceptor) call -> {
      Object answer = call.proceed();
      boolean isCached = call.getMethod().getName().equals("getInstances") && call.getArguments()[0].equals("cached");
      return isCached ? lists.computeIfAbsent("cached", service -> answer) : answer;
    });
    return proxy.getProxy();
  }
}
