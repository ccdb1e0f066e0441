package nacosprestop.clients;

import com.alibaba.nacos.api.naming.NamingService;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import nacosprestop.Json;
import nacosprestop.Reflect;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.StringUtils;

/** One naming client of Spring Cloud or Dubbo, with a gate before its registrations. */
public final class NacosClient {
  /** What the client's owner knows of it. */
  public static final class Use {
    final Function<String, String> settings;
    final BiPredicate<String, String> isOwnInstance;
    final Predicate<String> isOnlyWatched;

    /**
     * @param settings the client's settings, by Nacos's own names
     * @param isOwnInstance whether a service and an IP address stand for this app as a provider
     * @param isOnlyWatched whether the client subscribes to a service that it need not call
     */
    public Use(Function<String, String> settings, BiPredicate<String, String> isOwnInstance, Predicate<String> isOnlyWatched) {
      this.settings = settings;
      this.isOwnInstance = isOwnInstance;
      this.isOnlyWatched = isOnlyWatched;
    }
  }

  /** Takes the real client's place. */
  public final NamingService gated;
  final NamingService real;
  final Gate gate;
  /** The client's subscriber in NotifyCenter. */
  final Object notifier;
  volatile boolean hasRegistered;
  private final Use use;
  private final BooleanSupplier isReady;
  private final Runnable onChange;

  NacosClient(NamingService real, Use use, BooleanSupplier isReady, BooleanSupplier isOpen, Runnable onChange) {
    this.isReady = isReady;
    this.real = real;
    this.use = use;
    this.onChange = onChange;
    gate = new Gate(real, isOpen);
    Object since2 = Reflect.get(real, "changeNotifier");
    notifier = since2 != null ? since2 : Reflect.get(real, "hostReactor", "notifier");
    gated = (NamingService) Proxy.newProxyInstance(NamingService.class.getClassLoader(), new Class<?>[] {NamingService.class},
        (proxy, method, arguments) -> method.getName().equals("equals") ? proxy == arguments[0] : invoke(method, arguments));
  }

  Object invoke(Method method, Object[] arguments) throws Throwable {
    Gate.Call call = () -> AopUtils.invokeJoinpointUsingReflection(real, method, arguments);
    switch (method.getName()) {
      case "registerInstance":
      case "batchRegisterInstance":
        return change(arguments, call, true);
      case "deregisterInstance":
      case "batchDeregisterInstance":
        return change(arguments, call, false);
      case "getAllInstances":
      case "selectInstances":
        return isReady.getAsBoolean() ? call.proceed() : gate.withOwn((List<?>) call.proceed(), arguments);
      case "shutDown":
        gate.wanted.clear();
        onChange.run();
        return call.proceed();
      default:
        return call.proceed();
    }
  }

  private Object change(Object[] arguments, Gate.Call call, boolean isAdded) throws Throwable {
    Registration registration = ownRegistration(arguments);
    if (registration == null) {
      return call.proceed();
    }
    try {
      if (isAdded) {
        hasRegistered = true;
        gate.register(registration, call);
      } else {
        gate.deregister(registration, call);
      }
      return null;
    } finally {
      onChange.run();
    }
  }

  /** Null for another host's instance, and for arguments that the client itself should refuse. */
  private Registration ownRegistration(Object[] arguments) {
    try {
      Registration registration = new Registration(arguments);
      boolean isOwn = !registration.service.isEmpty() && !registration.group.isEmpty() && !registration.instances.isEmpty()
          && registration.instances.stream().allMatch(instance -> use.isOwnInstance.test(registration.service, instance.getIp()));
      return isOwn ? registration : null;
    } catch (RuntimeException malformed) {
      return null;
    }
  }

  public boolean onlyWatches(String service) {
    return use.isOnlyWatched.test(service);
  }

  /** As the client resolved it, which may be from a system property. Empty for the public one. */
  public String namespace() {
    Object resolved = Reflect.get(real, "namespace");
    String namespace = resolved == null ? setting("namespace") : resolved.toString();
    return namespace == null || namespace.equals("public") ? "" : namespace;
  }

  /** The registry's entry in app.json. */
  Map<String, Object> registry() {
    String path = setting("contextPath");
    return Json.object(
        // An endpoint serves the list of servers, and outranks it.
        "servers", setting("endpoint") == null ? setting("serverAddr") : null,
        "contextPath", path == null ? "/nacos" : path.replaceFirst("^/?", "/"),
        "namespace", namespace(),
        "username", setting("username"),
        "password", setting("password"),
        "accessKey", setting("accessKey"),
        "secretKey", setting("secretKey"));
  }

  private String setting(String name) {
    String value = use.settings.apply(name);
    return StringUtils.hasText(value) ? value : null;
  }
}
