package nacosprestop.pod;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Properties;

/** The folder that the app shares with its sidecar. A folder without sidecar.properties is not one, and is left alone. */
public final class SharedDir {
  private final Path folder;
  private final Properties sidecar = new Properties();

  public SharedDir(String folder) {
    this.folder = Paths.get(folder);
    try (InputStream file = Files.newInputStream(this.folder.resolve("sidecar.properties"))) {
      sidecar.load(file);
    } catch (IOException noSharedDir) {
      sidecar.clear();
    }
  }

  public boolean exists() {
    return !sidecar.isEmpty();
  }

  public int sidecarPort() {
    return Integer.parseInt(sidecar.getProperty("port", "18848").trim());
  }

  /** When the preStop hook last began, in epoch milliseconds, or 0. */
  long hookedAt() {
    Path hook = folder.resolve("hook");
    try {
      return exists() && hook.toFile().exists() ? Files.getLastModifiedTime(hook).toMillis() : 0;
    } catch (IOException gone) {
      return 0;
    }
  }

  /** Readers see the whole of the old text or of the new. If the new cannot be written, the old is removed. */
  void write(String name, String text) throws IOException {
    Path draft = Files.createTempFile(folder, name, ".draft");
    try {
      Files.write(draft, text.getBytes(UTF_8));
      // The sidecar may be another user.
      Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-r--r--"));
      Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException failure) {
      Files.deleteIfExists(draft);
      Files.deleteIfExists(folder.resolve(name));
      throw failure;
    }
  }
}
