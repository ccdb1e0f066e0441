package nacosprestop.agent;

import java.io.File;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.JarURLConnection;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.ProtectionDomain;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The -javaagent entry. The JVM puts this jar on the system class path, where Spring Boot finds the starter as it finds
 * a dependency. But a fat jar's Spring cannot be seen from there, so this waits for Spring's class loader and defines the
 * starter's classes in it. It changes no class.
 */
public final class Agent implements ClassFileTransformer {
  /** While this is false, Spring skips the starter without loading it. */
  public static final String USABLE = "nacos-prestop.usable";
  public static final String ATTACHED = "nacos-prestop.attached";
  public static final String SHARED_DIR = "nacos-prestop.shared-dir";
  public static final String SHORT_CACHES = "nacos-prestop.short-caches";

  private static final String SPRING_APPLICATION = "org/springframework/boot/SpringApplication";
  private static final String LAUNCHER_PACKAGE = "org.springframework.boot.loader.";
  private static final String[] SIGNS_OF_BOOT = {
    SPRING_APPLICATION, "org/springframework/boot/loader/Launcher", "org/springframework/boot/loader/launch/Launcher"
  };

  private final AtomicBoolean isDone = new AtomicBoolean();
  private final Instrumentation instrumentation;
  private final File jar;

  private Agent(Instrumentation instrumentation, File jar) {
    this.instrumentation = instrumentation;
    this.jar = jar;
  }

  public static void premain(String argument, Instrumentation instrumentation) {
    try {
      if ("no-short-caches".equals(argument)) {
        System.setProperty(SHORT_CACHES, "false");
      } else if (argument != null && !argument.isEmpty()) {
        say("ignoring the argument \"" + argument + "\": the only one is no-short-caches");
      }
      if (System.setProperty(ATTACHED, "true") != null) {
        return;
      }
      System.setProperty(USABLE, "false");
      if (!hasSpringBoot()) {
        say("the starter does nothing: this JVM has no Spring Boot on its class path");
        return;
      }
      File jar = ownJar();
      System.getProperties().putIfAbsent(SHARED_DIR, jar.getParent());
      instrumentation.addTransformer(new Agent(instrumentation, jar));
    } catch (Throwable failure) {
      say("the starter does nothing: " + failure);
    }
  }

  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    // A fat jar's first class is the app's own, which may already name the starter's events.
    boolean isSpringsLoader =
        loader != null && (SPRING_APPLICATION.equals(name) || loader.getClass().getName().startsWith(LAUNCHER_PACKAGE));
    if (isSpringsLoader && isDone.compareAndSet(false, true)) {
      instrumentation.removeTransformer(this);
      install(loader);
    }
    return null;
  }

  /** The installer gets a loader of its own, so that what it opens in the JDK is not opened to the app. */
  private void install(ClassLoader target) {
    try (URLClassLoader apart = new URLClassLoader(new URL[] {jar.toURI().toURL()}, null)) {
      apart.loadClass("nacosprestop.agent.Installer")
          .getMethod("install", Instrumentation.class, File.class, ClassLoader.class)
          .invoke(null, instrumentation, jar, target);
      System.clearProperty(USABLE);
    } catch (Throwable failure) {
      say("the starter does nothing: " + (failure.getCause() == null ? failure : failure.getCause()));
    }
  }

  private static boolean hasSpringBoot() {
    for (String name : SIGNS_OF_BOOT) {
      if (ClassLoader.getSystemResource(name + ".class") != null) {
        return true;
      }
    }
    return false;
  }

  /** The last copy on the class path: an earlier one is the app's dependency. */
  private static File ownJar() throws Exception {
    List<URL> copies = Collections.list(ClassLoader.getSystemResources("nacosprestop/agent/Agent.class"));
    return new File(((JarURLConnection) copies.get(copies.size() - 1).openConnection()).getJarFileURL().toURI());
  }

  private static void say(String line) {
    System.err.println("nacos-prestop: " + line);
  }
}
