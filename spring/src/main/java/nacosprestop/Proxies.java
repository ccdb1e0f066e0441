package nacosprestop;

import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.util.ReflectionUtils;

public final class Proxies {
  private Proxies() {}

  /** A proxy of the object's own class and with its fields, for apps that cast it or look inside. */
  @SuppressWarnings("unchecked")
  public static <T> T ofSameClass(T target, MethodInterceptor interceptor) {
    ProxyFactory factory = new ProxyFactory(target);
    factory.setProxyTargetClass(true);
    factory.addAdvice(interceptor);
    T proxy = (T) factory.getProxy(Proxies.class.getClassLoader());
    if (target.getClass().isInstance(proxy)) {
      ReflectionUtils.shallowCopyFieldState(target, proxy);
    }
    return proxy;
  }
}
