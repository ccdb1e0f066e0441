<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>lab</groupId>
    <artifactId>apps</artifactId>
    <version>0</version>
  </parent>
  <!-- No app: resolves the Nacos client that replaces an app's own. -->
  <artifactId>nacos-client</artifactId>

  <properties>
    <client.version>2.4.3</client.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.alibaba.nacos</groupId>
      <artifactId>nacos-client</artifactId>
      <version>${client.version}</version>
    </dependency>
  </dependencies>
</project>
