package nacosprestop.agent;

import java.io.DataInputStream;
import java.io.File;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.util.Collections;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Defines the starter's classes in Spring's class loader. A loader prefers what it has already defined to its parent's
 * copy and to a dependency's, so the attached starter is the only one that runs.
 */
public final class Installer {
  private final Set<String> visited = new HashSet<>();
  private final JarFile jar;
  private final ClassLoader target;
  private final Class<?> classReader;
  private final Method defineClass = loaderMethod("defineClass", String.class, byte[].class, int.class, int.class);
  private final Method definePackage = loaderMethod("definePackage",
      String.class, String.class, String.class, String.class, String.class, String.class, String.class, URL.class);

  private Installer(JarFile jar, ClassLoader target) throws Exception {
    this.jar = jar;
    this.target = target;
    classReader = target.loadClass("org.springframework.asm.ClassReader");
  }

  public static void install(Instrumentation instrumentation, File file, ClassLoader target) throws Exception {
    openJavaLang(instrumentation);
    try (JarFile jar = new JarFile(file)) {
      Installer installer = new Installer(jar, target);
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().endsWith(".class")) {
          installer.define(entry.getName().replace(".class", ""));
        }
      }
    }
  }

  private void define(String path) throws Exception {
    if (!path.startsWith("nacosprestop/") || path.startsWith("nacosprestop/agent/") || !visited.add(path)) {
      return;
    }
    byte[] bytes = read(jar.getJarEntry(path + ".class"));
    // Supertypes first, or the JVM would take them from the parent loader.
    Object header = classReader.getConstructor(byte[].class).newInstance((Object) bytes);
    define((String) classReader.getMethod("getSuperName").invoke(header));
    for (String supertype : (String[]) classReader.getMethod("getInterfaces").invoke(header)) {
      define(supertype);
    }

    String name = path.replace('/', '.');
    String packageName = name.substring(0, name.lastIndexOf('.'));
    if (visited.add(packageName)) {
      call(definePackage, IllegalArgumentException.class, packageName, null, null, null, null, null, null, null);
    }
    // A class for a library that the app lacks cannot be defined, and is never asked for.
    call(defineClass, LinkageError.class, name, bytes, 0, bytes.length);
  }

  private void call(Method method, Class<? extends Throwable> harmless, Object... arguments) throws Exception {
    try {
      method.invoke(target, arguments);
    } catch (InvocationTargetException failure) {
      if (!harmless.isInstance(failure.getCause())) {
        throw failure;
      }
    }
  }

  private byte[] read(JarEntry entry) throws Exception {
    byte[] bytes = new byte[(int) entry.getSize()];
    try (DataInputStream in = new DataInputStream(jar.getInputStream(entry))) {
      in.readFully(bytes);
    }
    return bytes;
  }

  private static Method loaderMethod(String name, Class<?>... parameters) throws Exception {
    Method method = ClassLoader.class.getDeclaredMethod(name, parameters);
    method.setAccessible(true);
    return method;
  }

  private static void openJavaLang(Instrumentation instrumentation) throws Exception {
    if (System.getProperty("java.specification.version").startsWith("1.")) {
      return;
    }
    Method moduleOf = Class.class.getMethod("getModule");
    Set<?> none = Collections.emptySet();
    Map<?, ?> opens = Collections.singletonMap("java.lang", Collections.singleton(moduleOf.invoke(Installer.class)));
    Instrumentation.class
        .getMethod("redefineModule", moduleOf.getReturnType(), Set.class, Map.class, Map.class, Set.class, Map.class)
        .invoke(instrumentation, moduleOf.invoke(Object.class), none, Collections.emptyMap(), opens, none, Collections.emptyMap());
  }
}
