package nacosprestop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.net.URLEncoder;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.util.StreamUtils;

/** The sidecars' HTTP routes. Uses the JDK alone, since apps differ in their HTTP libraries. */
public final class Sidecars {
  private static final int TIMEOUT_MS = 1000;
  // The sidecar answers a waiting request after 25 s at the latest.
  private static final int WAITING_TIMEOUT_MS = 30_000;
  private static final Pattern STATE = Pattern.compile("\"state\"\\s*:\\s*\"(serving|withdrawing|holding|released)\"");
  private static final Pattern ADMITTED = Pattern.compile("\"admitted\"\\s*:\\s*(true|false)");
  private static final Pattern STARTING = Pattern.compile("\"reason\"\\s*:\\s*\"starting\"");

  /** An answer to GET /state. */
  public static final class State {
    public final boolean isStopping;
    public final boolean isReleased;
    public final boolean isAdmitted;
    public final boolean isStarting;
    /** Null from a sidecar of the first release, which also says nothing of admission. */
    public final String tag;

    private State(String state, String json, String tag) {
      Matcher admitted = ADMITTED.matcher(json);
      isStopping = !state.equals("serving");
      isReleased = state.equals("released");
      isAdmitted = admitted.find() ? admitted.group(1).equals("true") : !isStopping;
      isStarting = STARTING.matcher(json).find();
      this.tag = tag;
    }
  }

  private final int port;

  Sidecars(int port) {
    this.port = port;
  }

  /** What this pod's sidecar says now, or null unless a sidecar gives a clear answer. */
  public State ownState() {
    return askOwn("/state", TIMEOUT_MS);
  }

  /** Returns when this pod's sidecar may have something else to say. */
  public void awaitChange(State known) throws IOException {
    askOwn("/state?unless=" + URLEncoder.encode(known.tag, "UTF-8"), WAITING_TIMEOUT_MS);
  }

  private State askOwn(String path, int timeoutMs) {
    try {
      HttpURLConnection connection = open("127.0.0.1", path);
      connection.setReadTimeout(timeoutMs);
      try (InputStream body = connection.getInputStream()) {
        String json = StreamUtils.copyToString(body, UTF_8);
        Matcher state = STATE.matcher(json);
        return state.find() ? new State(state.group(1), json, connection.getHeaderField("ETag")) : null;
      }
    } catch (IOException silence) {
      return null;
    }
  }

  /** Tells an instance's sidecar that this app no longer routes to it, and returns the HTTP status. */
  public int acknowledge(String namespace, String group, String service, String ip, int appPort) throws IOException {
    byte[] bytes = Json.write(Json.object("namespace", namespace, "group", group, "service", service, "ip", ip, "port", appPort))
        .getBytes(UTF_8);
    HttpURLConnection connection = open(ip, "/ack");
    try {
      connection.setDoOutput(true);
      connection.setRequestProperty("Content-Type", "application/json");
      // Also stops the JDK from silently sending the request a second time.
      connection.setFixedLengthStreamingMode(bytes.length);
      try (OutputStream body = connection.getOutputStream()) {
        body.write(bytes);
      }
      return connection.getResponseCode();
    } finally {
      connection.disconnect();
    }
  }

  private HttpURLConnection open(String host, String path) throws IOException {
    // Never through a proxy: an acknowledgement counts for the address that it comes from.
    HttpURLConnection connection = (HttpURLConnection) new URL("http", host, port, path).openConnection(Proxy.NO_PROXY);
    connection.setConnectTimeout(TIMEOUT_MS);
    connection.setReadTimeout(TIMEOUT_MS);
    connection.setInstanceFollowRedirects(false);
    return connection;
  }
}
