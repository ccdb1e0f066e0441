package nacosprestop.pod;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.lang.management.ManagementFactory;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import nacosprestop.Daemons;
import nacosprestop.Safely;
import nacosprestop.Sidecars;

/** Follows this pod's sidecar, and decides what holds when it is silent. */
public final class Admission {
  // Under the 500 ms that Nacos takes to publish a withdrawal.
  private static final long TICK_MS = 250;
  private static final long LEAST_PAUSE_MS = 10;
  private static final long STARTING_LASTS_NS = SECONDS.toNanos(3);

  /** The app should be in Nacos. */
  public final Flag admitted = new Flag("admitted");
  /** The pod is being stopped. As the last instance of a service it may still be admitted. */
  public final Flag stopping = new Flag("stopping");
  /** The pod is being stopped, and is no longer admitted. */
  public final Flag leaving = new Flag("leaving");

  private final Sidecars sidecars;
  private final SharedDir sharedDir;
  private final SpringPhase phase;
  private final Executor threads = Daemons.pool("state", 2);
  private final Semaphore bell = new Semaphore(0);
  private final AtomicBoolean isFollowing = new AtomicBoolean();
  private volatile boolean isAwaitingChange;

  // Only the following thread uses these.
  private Sidecars.State lastAnswer;
  private boolean isSilent = true;
  private long silentSince;
  private long pastHooksUntil;

  public Admission(Sidecars sidecars, SharedDir sharedDir, SpringPhase phase) {
    this.sidecars = sidecars;
    this.sharedDir = sharedDir;
    this.phase = phase;
    phase.onChange(() -> {
      bell.release();
      if (isFollowing.compareAndSet(false, true)) {
        threads.execute(() -> Safely.run("follow the sidecar", this::follow));
      }
    });
  }

  /** Once Spring closes, the app's own shutdown takes over. */
  public boolean isOver() {
    return phase.isClosing();
  }

  private void follow() throws InterruptedException {
    pastHooksUntil = ManagementFactory.getRuntimeMXBean().getStartTime();
    while (!isOver()) {
      // After a hook, a frozen sidecar must not pass for one that has no news.
      if (!isAwaitingChange || isSilent || hasNewHook()) {
        ask();
      }
      if (!isOver()) {
        decide();
      }
      Thread.sleep(LEAST_PAUSE_MS);
      bell.tryAcquire(TICK_MS - LEAST_PAUSE_MS, MILLISECONDS);
      bell.drainPermits();
    }
  }

  private void ask() {
    Sidecars.State answer = sidecars.ownState();
    if (answer == null) {
      silentSince = isSilent ? silentSince : System.nanoTime();
      isSilent = true;
      return;
    }
    if (lastAnswer != null && lastAnswer.isStopping && !answer.isStopping) {
      pastHooksUntil = System.currentTimeMillis();
    }
    isSilent = false;
    lastAnswer = answer;
    if (answer.tag != null && !isAwaitingChange) {
      isAwaitingChange = true;
      threads.execute(() -> {
        Safely.run("wait for the sidecar", () -> sidecars.awaitChange(answer));
        isAwaitingChange = false;
        bell.release();
      });
    }
  }

  private void decide() {
    boolean isHookedAlone = isSilent && hasNewHook();
    boolean isStopping = isHookedAlone || lastAnswer != null && lastAnswer.isStopping;
    boolean isAllowed = !isHookedAlone && (lastAnswer == null || lastAnswer.isAdmitted || hasFallenSilentWhileStarting());
    admitted.set(isAllowed && phase.isReady());
    stopping.set(isStopping && phase.isStarted());
    leaving.set(isStopping && !isAllowed);
  }

  private boolean hasFallenSilentWhileStarting() {
    return lastAnswer.isStarting && isSilent && System.nanoTime() - silentSince > STARTING_LASTS_NS;
  }

  private boolean hasNewHook() {
    return sharedDir.hookedAt() > pastHooksUntil;
  }
}
