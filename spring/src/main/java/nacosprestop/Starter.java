package nacosprestop;

import java.util.concurrent.atomic.AtomicBoolean;
import nacosprestop.agent.Agent;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextAware;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

/** Decides whether the starter knows this app's libraries. Uses only what every Spring Boot has. */
public final class Starter implements BeanDefinitionRegistryPostProcessor, ApplicationContextAware, DisposableBean {
  private static final Log log = LogFactory.getLog(Starter.class);
  // A pod has one sidecar and one app.json, so the first of several contexts speaks for it.
  private static final AtomicBoolean isTaken = new AtomicBoolean();

  private ConfigurableApplicationContext context;
  private boolean isFirst;

  @Override
  public void setApplicationContext(ApplicationContext context) {
    this.context = (ConfigurableApplicationContext) context;
  }

  /** An app may have been built with the first release of the starter. This one does its work. */
  @Override
  public void postProcessBeanDefinitionRegistry(BeanDefinitionRegistry beans) {
    if (!beans.containsBeanDefinition("nacosprestop.PrestopAutoConfiguration")) {
      return;
    }
    for (String name : beans.getBeanDefinitionNames()) {
      if (name.matches("nacosPrestop.*|nacosprestop\\.(?!Starter).*")) {
        beans.removeBeanDefinition(name);
      }
    }
  }

  @Override
  public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
    isFirst = isTaken.compareAndSet(false, true);
    if (!isFirst) {
      return;
    }
    try {
      String obstacle = obstacle();
      if (obstacle == null) {
        new Wiring(context).connect();
      } else {
        log.info("nacos-prestop: the starter does nothing: " + obstacle);
      }
    } catch (Exception | LinkageError failure) {
      log.warn("nacos-prestop: the starter does nothing: " + failure);
    }
  }

  @Override
  public void destroy() {
    if (isFirst) {
      isTaken.set(false);
    }
  }

  private String obstacle() {
    String boot = String.valueOf(SpringBootVersion.getVersion());
    if (!has("org.springframework.boot.availability.AvailabilityChangeEvent") || boot.matches("([5-9]|\\d\\d)\\..*")) {
      return "it knows Spring Boot 2.3 to 4, and this is " + boot;
    }
    // As a dependency it was chosen for this app, and pauses its work with or without Nacos.
    if (!Boolean.getBoolean(Agent.ATTACHED) || has(Wiring.NACOS)) {
      return null;
    }
    return has("com.alibaba.nacos.api.naming.NamingService")
        ? "it knows Nacos clients from 1.4.1, and this one is older"
        : "this app has no Nacos client";
  }

  static boolean has(String className) {
    return ClassUtils.isPresent(className, Starter.class.getClassLoader());
  }
}
