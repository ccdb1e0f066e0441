package nacosprestop.observe;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import nacosprestop.Reflect;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** A ServletRequestListener, which hears of a request before any filter. By reflection, it fits javax and jakarta. */
public final class ServletRequests implements InvocationHandler {
  private final Observers observers;
  private final Method getHeader;

  private ServletRequests(Observers observers, Method getHeader) {
    this.observers = observers;
    this.getHeader = getHeader;
  }

  public static void install(ConfigurableApplicationContext context, String api, Observers observers) {
    ClassLoader loader = ServletRequests.class.getClassLoader();
    Class<?> listener = ClassUtils.resolveClassName(api + ".servlet.ServletRequestListener", loader);
    Class<?> request = ClassUtils.resolveClassName(api + ".servlet.http.HttpServletRequest", loader);
    InvocationHandler handler = new ServletRequests(observers, ClassUtils.getMethod(request, "getHeader", String.class));
    context.getBeanFactory().registerSingleton(
        ServletRequests.class.getName() + "." + api, Proxy.newProxyInstance(loader, new Class<?>[] {listener}, handler));
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws ReflectiveOperationException {
    if (method.getDeclaringClass() == Object.class) {
      return method.getName().equals("equals") ? proxy == arguments[0] : method.invoke(this, arguments);
    }
    if (method.getName().equals("requestInitialized")) {
      try {
        note(Reflect.get(arguments[0], "getServletRequest()"));
      } catch (RuntimeException | LinkageError unknownServer) {
        observers.giveUp();
      }
    }
    return null;
  }

  /** In Kubernetes, Spring Boot makes getRemoteAddr() follow X-Forwarded-For. So this asks Tomcat or Undertow itself. */
  private void note(Object request) {
    Object undertow = Reflect.get(request, "exchange", "getConnection()");
    if (undertow != null) {
      InetSocketAddress local = (InetSocketAddress) Reflect.get(undertow, "getLocalAddress()");
      note(request, Observers.addressOf(Reflect.get(undertow, "getPeerAddress()")), local.getPort());
    } else {
      note(request, (String) Reflect.get(request, "request", "getPeerAddr()"), (Integer) Reflect.get(request, "getLocalPort()"));
    }
  }

  private void note(Object request, String address, int port) {
    observers.note(address, port, new Observers.Request() {
      @Override
      public String method() {
        return (String) Reflect.get(request, "getMethod()");
      }

      @Override
      public String path() {
        return (String) Reflect.get(request, "getRequestURI()");
      }

      @Override
      public String header(String name) {
        return (String) ReflectionUtils.invokeMethod(getHeader, request, name);
      }

      @Override
      public boolean isForwarded() {
        return !address.equals(Reflect.get(request, "getRemoteAddr()"));
      }
    });
  }
}
