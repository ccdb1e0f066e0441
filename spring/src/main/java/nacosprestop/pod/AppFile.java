package nacosprestop.pod;

import java.util.Map;
import nacosprestop.Json;
import nacosprestop.Safely;

/** app.json, in which the app tells its sidecar what it knows. It holds the Nacos login, so it is never logged. */
public final class AppFile {
  private final SharedDir sharedDir;
  private final Map<String, Object> fields = Json.object("v", 1);
  private String written;

  public AppFile(SharedDir sharedDir) {
    this.sharedDir = sharedDir;
  }

  /** Takes names and values in turn. Null means not known. The file is up to date when this returns. */
  public synchronized void put(Object... pairs) {
    if (!sharedDir.exists()) {
      return;
    }
    for (int at = 0; at < pairs.length; at += 2) {
      Object value = pairs[at + 1];
      fields.compute((String) pairs[at], (name, old) -> value);
    }
    String json = Json.write(fields);
    if (!json.equals(written)) {
      Safely.run("write app.json for the sidecar", () -> {
        written = null;
        sharedDir.write("app.json", json);
        written = json;
      });
    }
  }
}
