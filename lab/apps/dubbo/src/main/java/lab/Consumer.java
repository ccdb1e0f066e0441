package lab;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import org.apache.dubbo.config.ReferenceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;

/** Turns GET /call/GROUP/hello into one Dubbo call, to the application "dubbo-survivor" or GROUP. */
class Consumer {
  private static final Map<String, Greeter> greeters = new ConcurrentHashMap<>();

  static void start(DubboBootstrap dubbo, int port) throws IOException {
    dubbo.start();
    System.setProperty("sun.net.httpserver.nodelay", "true");
    // Past its limit the server closes connections unannounced, which would count as lost requests.
    System.setProperty("sun.net.httpserver.maxIdleConnections", "10000");
    HttpServer server = HttpServer.create(new InetSocketAddress(port), 1000);
    server.createContext("/call/", Consumer::call);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  private static void call(HttpExchange exchange) throws IOException {
    String group = exchange.getRequestURI().getPath().split("/")[2];
    try {
      answer(exchange, 200, greeters.computeIfAbsent(group, Consumer::refer).hello());
    } catch (RuntimeException e) {
      answer(exchange, 502, e.toString());
    }
  }

  private static Greeter refer(String group) {
    ReferenceConfig<Greeter> reference = new ReferenceConfig<>();
    reference.setInterface(Greeter.class);
    reference.setGroup(group);
    // Dubbo maps an interface to applications whatever the group, which would tie experiments together.
    reference.setProvidedBy("dubbo-survivor," + group);
    reference.setCheck(false);
    reference.setRetries(0);
    reference.setTimeout(60_000);
    return reference.get();
  }

  private static void answer(HttpExchange exchange, int status, String text) throws IOException {
    byte[] body = text.getBytes();
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }
}
