package nacosprestop.pod;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import nacosprestop.Daemons;
import nacosprestop.Safely;

/** A yes or no that starts as no. Its listeners hear of changes in order, on a thread that they may block. */
public final class Flag {
  private final String name;
  private final Executor thread;
  private final List<Consumer<Boolean>> listeners = new CopyOnWriteArrayList<>();
  private volatile boolean isOn;

  Flag(String name) {
    this.name = name;
    thread = Daemons.pool(name, 1);
  }

  public boolean isOn() {
    return isOn;
  }

  public void onChange(Consumer<Boolean> listener) {
    listeners.add(listener);
  }

  void set(boolean value) {
    if (value != isOn) {
      isOn = value;
      listeners.forEach(listener -> thread.execute(() -> Safely.run("act on " + name + "=" + value, () -> listener.accept(value))));
    }
  }
}
