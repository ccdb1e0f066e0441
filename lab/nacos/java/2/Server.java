package com.alibaba.nacos.lab;

import com.alibaba.nacos.api.model.v2.Result;
import com.alibaba.nacos.auth.annotation.Secured;
import com.alibaba.nacos.common.model.RestResultUtils;
import com.alibaba.nacos.core.code.ControllerMethodsCache;
import com.alibaba.nacos.core.service.NamespaceOperationService;
import com.alibaba.nacos.plugin.auth.constant.ActionTypes;
import com.alibaba.nacos.sys.filter.NacosTypeExcludeFilter;
import com.alibaba.nacos.sys.module.ModuleStateHolder;
import java.util.HashMap;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.web.servlet.ServletComponentScan;
import org.springframework.context.annotation.ComponentScan;
import org.springframework.context.annotation.FilterType;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** The 2.x rebuild has no console module. This supplies its main class and the routes that tools use. */
@SpringBootApplication
@ComponentScan(
    basePackages = "com.alibaba.nacos",
    excludeFilters = @ComponentScan.Filter(type = FilterType.CUSTOM, classes = NacosTypeExcludeFilter.class))
@ServletComponentScan("com.alibaba.nacos")
@EnableScheduling
public class Server {
  public static void main(String[] args) {
    SpringApplication.run(Server.class, args);
  }

  /** The auth and forwarding filters skip any controller that is missing from this cache. */
  public Server(ControllerMethodsCache routes) {
    for (String module : new String[] {"core.controller", "naming.controllers", "config.server.controller", "lab"}) {
      routes.initClassMethod("com.alibaba.nacos." + module);
    }
  }

  @RestController
  public static class Console {
    private final NamespaceOperationService namespaces;

    public Console(NamespaceOperationService namespaces) {
      this.namespaces = namespaces;
    }

    @GetMapping("/v1/console/server/state")
    public Map<String, String> state() {
      Map<String, String> state = new HashMap<>();
      for (var module : ModuleStateHolder.getInstance().getAllModuleStates()) {
        module.getStates().forEach((key, value) -> state.put(key, value == null ? null : value.toString()));
      }
      return state;
    }

    @GetMapping("/v1/console/namespaces")
    public Object listNamespaces() {
      return RestResultUtils.success(namespaces.getNamespaceList());
    }

    @GetMapping("/v2/console/namespace/list")
    public Object listNamespacesV2() {
      return Result.success(namespaces.getNamespaceList());
    }

    @PostMapping("/v1/console/namespaces")
    @Secured(resource = "console/namespaces", action = ActionTypes.WRITE)
    public Boolean createNamespace(String customNamespaceId, String namespaceName, String namespaceDesc)
        throws Exception {
      return namespaces.createNamespace(customNamespaceId, namespaceName, namespaceDesc);
    }
  }
}
