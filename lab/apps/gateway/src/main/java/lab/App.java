package lab;

import static org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.getUriTemplateVariables;

import java.net.URI;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.util.UriComponentsBuilder;
import reactor.core.publisher.Mono;

/** A Spring Cloud Gateway that sends /call/SERVICE/PATH to lb://SERVICE/PATH. */
@SpringBootApplication(proxyBeanMethods = false)
public class App {
  public static void main(String[] args) {
    SpringApplication.run(App.class, args);
    System.out.println("@ready " + System.currentTimeMillis());
  }

  @Bean
  RouteLocator routes(RouteLocatorBuilder builder) {
    return builder
        .routes()
        .route(
            route ->
                route
                    .path("/call/{service}/**")
                    .filters(f -> f.stripPrefix(2).filter(App::nameService, ROUTE_TO_URL_FILTER_ORDER + 1))
                    .uri("lb://any"))
        .build();
  }

  private static Mono<Void> nameService(ServerWebExchange exchange, GatewayFilterChain chain) {
    URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
    String service = getUriTemplateVariables(exchange).get("service");
    URI named = UriComponentsBuilder.fromUri(url).host(service).build(true).toUri();
    exchange.getAttributes().put(GATEWAY_REQUEST_URL_ATTR, named);
    return chain.filter(exchange);
  }
}
