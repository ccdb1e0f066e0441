package nacosprestop.dubbo;

import java.util.function.BiFunction;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.registry.Registry;
import org.apache.dubbo.registry.RegistryFactory;

/** Dubbo wraps every registry factory in this, also in a JVM with no Spring. It does nothing until the starter is active. */
public final class RegistryHook implements RegistryFactory {
  static volatile BiFunction<RegistryFactory, URL, Registry> starter;

  private final RegistryFactory factory;

  public RegistryHook(RegistryFactory factory) {
    this.factory = factory;
  }

  @Override
  public Registry getRegistry(URL url) {
    BiFunction<RegistryFactory, URL, Registry> active = starter;
    return active == null ? factory.getRegistry(url) : active.apply(factory, url);
  }
}
