<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>jetty-watchdog</groupId>
    <artifactId>parent</artifactId>
    <version>0</version>
  </parent>
  <artifactId>ajp</artifactId>
  <description>An AJP13 connector for any Jetty 12.1.</description>

  <dependencies>
    <dependency>
      <groupId>org.eclipse.jetty</groupId>
      <artifactId>jetty-server</artifactId>
    </dependency>
  </dependencies>
</project>
