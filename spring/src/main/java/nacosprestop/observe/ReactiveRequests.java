package nacosprestop.observe;

import java.net.InetSocketAddress;
import nacosprestop.Reflect;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** WebFlux on Reactor Netty, the gateway included. */
public final class ReactiveRequests implements WebFilter, Ordered {
  private final Observers observers;

  private ReactiveRequests(Observers observers) {
    this.observers = observers;
  }

  public static void install(ConfigurableApplicationContext context, Observers observers) {
    context.getBeanFactory().registerSingleton(ReactiveRequests.class.getName(), new ReactiveRequests(observers));
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
    try {
      note(exchange.getRequest());
    } catch (RuntimeException | LinkageError unknownServer) {
      observers.giveUp();
    }
    return chain.filter(exchange);
  }

  /** Asks the socket, since getRemoteAddress() may follow X-Forwarded-For. */
  private void note(ServerHttpRequest request) {
    Object inner = request;
    while (Reflect.has(inner, "getDelegate()")) {
      inner = Reflect.get(inner, "getDelegate()");
    }
    Object channel = Reflect.get(inner, "getNativeRequest()", "channel()");
    String address = Observers.addressOf(Reflect.get(channel, "remoteAddress()"));
    observers.note(address, ((InetSocketAddress) Reflect.get(channel, "localAddress()")).getPort(), new Observers.Request() {
      @Override
      public String method() {
        return String.valueOf(request.getMethod());
      }

      @Override
      public String path() {
        return request.getPath().value();
      }

      @Override
      public String header(String name) {
        return request.getHeaders().getFirst(name);
      }

      @Override
      public boolean isForwarded() {
        InetSocketAddress client = request.getRemoteAddress();
        return client == null || client.isUnresolved() || !address.equals(Observers.addressOf(client));
      }
    });
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }
}
