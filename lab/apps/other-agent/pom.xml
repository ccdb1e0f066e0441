<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>lab</groupId>
    <artifactId>apps</artifactId>
    <version>0</version>
  </parent>
  <!-- No app: a -javaagent that looks at every class, and a program with no Spring. -->
  <artifactId>other-agent</artifactId>

  <properties>
    <maven.compiler.release>8</maven.compiler.release>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.5.1</version>
        <configuration>
          <archive>
            <manifestEntries>
              <Premain-Class>other.Agent</Premain-Class>
              <Main-Class>other.Agent</Main-Class>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
