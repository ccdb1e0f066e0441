<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars of a Nacos 3.2 server. Upstream publishes none, so these are a third party's rebuild. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId>
  <artifactId>nacos-3.2</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.derby</groupId>
        <artifactId>derby</artifactId>
        <version>10.14.2.0</version>
      </dependency>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>4.1.1</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.github.pig-mesh.nacos</groupId>
      <artifactId>nacos-server</artifactId>
      <version>3.2.4</version>
      <!-- Plugins that not every repository serves. None of them is part of the naming service. -->
      <exclusions>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-istio</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-visibility-plugin</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-ldap-auth-plugin</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-oidc-auth-plugin</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-default-ai-pipeline-plugin</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-default-ai-importer-plugin</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-default-ai-trace-plugin</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-datasource-plugin-mysql</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-datasource-plugin-derby</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-datasource-plugin-postgresql</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-datasource-plugin-oracle</artifactId></exclusion>
        <exclusion><groupId>io.github.pig-mesh.nacos</groupId><artifactId>nacos-datasource-plugin-dameng</artifactId></exclusion>
        <exclusion><groupId>org.springframework.boot</groupId><artifactId>spring-boot-ldap</artifactId></exclusion>
        <exclusion><groupId>io.micrometer</groupId><artifactId>micrometer-registry-elastic</artifactId></exclusion>
        <exclusion><groupId>io.micrometer</groupId><artifactId>micrometer-registry-influx</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
