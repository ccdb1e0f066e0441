package lab;

public interface Greeter {
  /** Answers with the provider's address. */
  String hello();
}
