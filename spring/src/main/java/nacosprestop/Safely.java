package nacosprestop;

import java.util.function.UnaryOperator;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;

/** A failure of the starter is logged, and never reaches the app. An unknown library version fails as a LinkageError. */
public final class Safely {
  private Safely() {}

  public interface Step {
    void run() throws Exception;
  }

  public static void run(String purpose, Step step) {
    try {
      step.run();
    } catch (Exception | LinkageError failure) {
      LogFactory.getLog(Safely.class).warn("Could not " + purpose, failure);
    }
  }

  /** Replaces each bean of a type. If that fails, the app keeps its own. */
  public static <T> void replaceBeans(ConfigurableApplicationContext context, Class<T> type, UnaryOperator<T> replacement) {
    context.getBeanFactory().addBeanPostProcessor(new BeanPostProcessor() {
      @Override
      public Object postProcessAfterInitialization(Object bean, String name) {
        Object[] result = {bean};
        if (type.isInstance(bean)) {
          run("adapt the bean " + name, () -> result[0] = replacement.apply(type.cast(bean)));
        }
        return result[0];
      }
    });
  }
}
