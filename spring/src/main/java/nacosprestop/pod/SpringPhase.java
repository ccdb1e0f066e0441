package nacosprestop.pod;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import nacosprestop.Daemons;
import nacosprestop.Safely;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.support.DefaultSingletonBeanRegistry;
import org.springframework.boot.availability.AvailabilityChangeEvent;
import org.springframework.boot.availability.ReadinessState;
import org.springframework.boot.context.event.ApplicationStartedEvent;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.Ordered;

/** How far Spring has come: started, ready once the runners have returned, and closing. */
public final class SpringPhase implements ApplicationListener<ApplicationEvent>, Ordered {
  private final ConfigurableApplicationContext context;
  private final Duration runnerWait;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private final AtomicBoolean isWaiting = new AtomicBoolean();
  private volatile boolean isStarted;
  private volatile boolean hasFinished;
  private volatile boolean isOverdue;
  private volatile boolean isClosing;

  public SpringPhase(ConfigurableApplicationContext context, Duration runnerWait) {
    this.context = context;
    this.runnerWait = runnerWait;
  }

  public void onChange(Runnable listener) {
    listeners.add(listener);
  }

  /** Runs among the destruction of the beans, which is after the last request. */
  public void onDestroy(Runnable step) {
    ((DefaultSingletonBeanRegistry) context.getBeanFactory()).registerDisposableBean(step.toString(), step::run);
  }

  boolean isStarted() {
    return isStarted;
  }

  /** Whether all start-up code has run. */
  public boolean hasFinished() {
    return hasFinished;
  }

  public boolean isReady() {
    return hasFinished || isOverdue;
  }

  public boolean isClosing() {
    return isClosing;
  }

  /** Some runners never return, and without the starter such an app would be in Nacos from now on. */
  public void limitTheWait() {
    if (isWaiting.compareAndSet(false, true)) {
      Daemons.pool("runners", 1).schedule(this::giveUpWaiting, runnerWait.toMillis(), MILLISECONDS);
    }
  }

  private void giveUpWaiting() {
    if (!hasFinished && !isClosing) {
      LogFactory.getLog(SpringPhase.class).warn("Spring is not ready after " + runnerWait.getSeconds()
          + " s, perhaps because a runner never returns. The app now counts as ready. Set nacos-prestop.runner-wait to change this time");
      isOverdue = true;
      tell();
    }
  }

  @Override
  public void onApplicationEvent(ApplicationEvent event) {
    // Child contexts (Feign, Ribbon, management) pass their events up to this one.
    if (event instanceof ApplicationStartedEvent && ((ApplicationStartedEvent) event).getApplicationContext() == context) {
      isStarted = true;
      limitTheWait();
      tell();
    } else if (event.getSource() == context && isAcceptingTraffic(event)) {
      hasFinished = true;
      tell();
    } else if (event.getSource() == context && event instanceof ContextClosedEvent) {
      isClosing = true;
      tell();
    }
  }

  /** Comes after the runners, and after the listeners of ApplicationReadyEvent. */
  private static boolean isAcceptingTraffic(ApplicationEvent event) {
    return event instanceof AvailabilityChangeEvent
        && ((AvailabilityChangeEvent<?>) event).getState() == ReadinessState.ACCEPTING_TRAFFIC;
  }

  private void tell() {
    listeners.forEach(listener -> Safely.run("follow Spring's start or stop", listener::run));
  }

  /** Before Spring Cloud's and Dubbo's own shutdown. */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }
}
