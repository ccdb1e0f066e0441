<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars of a Nacos 2.x server. Upstream publishes none, so these are a third party's rebuild. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId>
  <artifactId>nacos-2</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>group.springframework.nacos</groupId>
        <artifactId>nacos-all</artifactId>
        <version>2.3.2-OEM</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>group.springframework.nacos</groupId>
      <artifactId>nacos-naming</artifactId>
      <version>2.3.2-OEM</version>
    </dependency>
    <dependency>
      <groupId>group.springframework.nacos</groupId>
      <artifactId>nacos-config</artifactId>
      <version>2.3.2-OEM</version>
    </dependency>
    <dependency>
      <groupId>group.springframework.nacos</groupId>
      <artifactId>nacos-default-plugin-all</artifactId>
      <version>2.3.2-OEM</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-security</artifactId>
    </dependency>
  </dependencies>
</project>
