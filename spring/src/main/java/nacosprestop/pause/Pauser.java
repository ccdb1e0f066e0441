package nacosprestop.pause;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import nacosprestop.Daemons;
import nacosprestop.RestoredEvent;
import nacosprestop.Safely;
import nacosprestop.WithdrawnEvent;
import nacosprestop.pod.Admission;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Pauses the app's work while its pod is stopping. Nacos has no say in it. */
public final class Pauser implements SmartLifecycle {
  private static final Log log = LogFactory.getLog(Pauser.class);

  private final ApplicationContext context;
  private final Admission admission;
  private final List<Work<?>> work;
  // A listener's stop waits for its running message, so each gets a thread.
  private final Executor stoppers = Executors.newCachedThreadPool(Daemons.named("pause"));
  private final List<Runnable> resumeSteps = new ArrayList<>();
  private volatile CompletableFuture<Void> workFinished = CompletableFuture.completedFuture(null);
  private volatile boolean running;

  private Pauser(ApplicationContext context, Admission admission, List<Work<?>> work) {
    this.context = context;
    this.admission = admission;
    this.work = work;
  }

  /** Each kind of work finds nothing when its library is absent. */
  public static void install(ConfigurableApplicationContext context, Admission admission) {
    List<Work<?>> work = Arrays.asList(
        new KafkaListeners(context), new RabbitListeners(context), new RocketListeners(context), new ScheduledTasks(context));
    work.forEach(kind -> context.getBeanFactory().registerSingleton(kind.getClass().getName(), kind));
    Pauser pauser = new Pauser(context, admission, work);
    context.getBeanFactory().registerSingleton(Pauser.class.getName(), pauser);
    admission.stopping.onChange(pauser::follow);
  }

  /** Spring does not wait for a container that is already stopping, so it waits here for the running messages. */
  @Override
  public void stop(Runnable callback) {
    stop();
    workFinished.whenComplete((done, failure) -> callback.run());
  }

  @Override
  public void stop() {
    running = false;
  }

  @Override
  public void start() {
    running = true;
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  private void follow(boolean stopping) {
    if (stopping) {
      work.forEach(kind -> Safely.run("find work to pause", () -> pause(kind)));
      log.info("This pod is stopping: pausing " + resumeSteps.size() + " listeners and scheduled tasks");
      context.publishEvent(new WithdrawnEvent(context));
    } else {
      resumeSteps.forEach(Runnable::run);
      log.info("This pod was restored: resumed " + resumeSteps.size() + " listeners and scheduled tasks");
      resumeSteps.clear();
      context.publishEvent(new RestoredEvent(context));
    }
  }

  private <T> void pause(Work<T> kind) {
    for (T source : kind.active()) {
      String name = source.getClass().getSimpleName();
      CompletableFuture<Void> pausing =
          CompletableFuture.runAsync(() -> Safely.run("pause a " + name, () -> kind.pause(source)), stoppers);
      workFinished = CompletableFuture.allOf(workFinished, pausing);
      resumeSteps.add(() -> Safely.run("resume a " + name, () -> {
        pausing.join();
        if (!admission.isOver()) {
          kind.resume(source);
        }
      }));
    }
  }
}
