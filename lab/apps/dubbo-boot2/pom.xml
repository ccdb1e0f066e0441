<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>lab</groupId>
    <artifactId>apps</artifactId>
    <version>0</version>
  </parent>
  <!-- The same with Dubbo 2.7, on Spring Boot 2.3 and Undertow. -->
  <artifactId>dubbo-boot2</artifactId>

  <properties>
    <maven.compiler.release>8</maven.compiler.release>
    <boot.version>2.3.12.RELEASE</boot.version>
    <cloud.version>Hoxton.SR12</cloud.version>
    <alibaba.version>2.2.9.RELEASE</alibaba.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-webmvc</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-undertow</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.dubbo</groupId>
      <artifactId>dubbo-spring-boot-starter</artifactId>
      <version>2.7.23</version>
    </dependency>
    <dependency>
      <groupId>com.alibaba.nacos</groupId>
      <artifactId>nacos-client</artifactId>
      <version>2.0.4</version>
    </dependency>
  </dependencies>
</project>
