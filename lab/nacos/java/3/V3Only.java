package com.alibaba.nacos.lab;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.regex.Pattern;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;

/** No rebuild of 3.2 is pinned, so this takes from 3.1 the routes that 3.2 no longer has. */
@ConditionalOnProperty("lab.v3-only")
public class V3Only {
  private static final Pattern KEPT = Pattern.compile("/v1/(auth(/users)?/login|ns/operator/metrics)");

  @Bean
  public FilterRegistrationBean<Filter> removeLegacyRoutes() {
    Filter filter =
        (request, response, chain) -> {
          if (KEPT.matcher(((HttpServletRequest) request).getServletPath()).matches()) {
            chain.doFilter(request, response);
          } else {
            ((HttpServletResponse) response).sendError(404);
          }
        };
    var registration = new FilterRegistrationBean<>(filter);
    registration.addUrlPatterns("/v1/*", "/v2/*");
    registration.setOrder(Ordered.HIGHEST_PRECEDENCE);
    return registration;
  }
}
