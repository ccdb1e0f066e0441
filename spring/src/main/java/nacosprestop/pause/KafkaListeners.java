package nacosprestop.pause;

import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import nacosprestop.Safely;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ApplicationContext;
import org.springframework.context.Lifecycle;
import org.springframework.context.SmartLifecycle;

/** A stopped container commits and leaves its group, so other pods take its partitions over at once. */
final class KafkaListeners extends Listeners implements SmartLifecycle {
  private static final String STOP_IMMEDIATE = "containerProperties.stopImmediate";
  // Kafka gives up on a consumer after this long by default.
  private static final long FINISH_MINUTES = 5;

  KafkaListeners(ApplicationContext context) {
    super(context,
        "org.springframework.kafka.config.KafkaListenerEndpointRegistry",
        "org.springframework.kafka.listener.MessageListenerContainer");
  }

  /**
   * Makes a stop take effect after the current record, not after the 500 of the current poll. A container
   * reads this when it starts. With auto-commit the rest of the poll counts as consumed, so it must be finished.
   */
  @Override
  public void start() {
    Safely.run("prepare the Kafka listeners", this::stopAfterCurrentRecord);
  }

  private void stopAfterCurrentRecord() {
    for (Lifecycle container : containers()) {
      BeanWrapperImpl properties = new BeanWrapperImpl(container);
      if (properties.isWritableProperty(STOP_IMMEDIATE) && !mayAutoCommit(container)) {
        properties.setPropertyValue(STOP_IMMEDIATE, true);
      }
    }
  }

  @Override
  public void pause(Lifecycle container) throws InterruptedException {
    // The plain stop() returns after 10 s, whether or not the record is finished.
    CountDownLatch stopped = new CountDownLatch(1);
    ((SmartLifecycle) container).stop(stopped::countDown);
    stopped.await(FINISH_MINUTES, TimeUnit.MINUTES);
  }

  private static boolean mayAutoCommit(Lifecycle container) {
    try {
      Object factory = new DirectFieldAccessor(container).getPropertyValue("consumerFactory");
      return asksForAutoCommit(factory, "configurationProperties")
          || asksForAutoCommit(container, "containerProperties.kafkaConsumerProperties");
    } catch (RuntimeException unknownVersion) {
      return true;
    }
  }

  private static boolean asksForAutoCommit(Object owner, String settings) {
    Object value = ((Map<?, ?>) new BeanWrapperImpl(owner).getPropertyValue(settings)).get("enable.auto.commit");
    return value != null && !value.toString().trim().equalsIgnoreCase("false");
  }

  /** Before the containers, which start in the last phases. */
  @Override
  public int getPhase() {
    return 0;
  }

  @Override
  public void stop() {}

  @Override
  public boolean isRunning() {
    return false;
  }
}
