package other;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

public class Agent implements ClassFileTransformer {
  public static void premain(String argument, Instrumentation instrumentation) {
    instrumentation.addTransformer(new Agent());
  }

  /** The starter makes Spring's loader load this class early, and that must not hide it from other agents. */
  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    if ("org/springframework/context/ApplicationListener".equals(name)) System.out.println("@other-agent");
    return null;
  }

  public static void main(String[] args) {
    System.out.println("hello");
  }
}
