package lab;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.DynamicMethodMatcherPointcut;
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
    DynamicMethodMatcherPointcut cached = new DynamicMethodMatcherPointcut() {
      @Override
      public boolean matches(Method method, Class<?> type, Object... arguments) {
        return method.getName().equals("getInstances") && arguments[0].equals("cached");
      }
    };
    proxy.addAdvisor(new DefaultPointcutAdvisor(cached, (MethodInterceptor) call -> {
      Object answer = call.proceed();
      return lists.computeIfAbsent("cached", service -> answer);
    }));
    return proxy.getProxy();
  }
}
