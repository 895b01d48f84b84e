<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>jetty-watchdog</groupId>
    <artifactId>parent</artifactId>
    <version>0</version>
  </parent>
  <artifactId>worker</artifactId>
  <description>The request clock, the dead flag, stored sessions and the drain.</description>

  <dependencies>
    <dependency>
      <groupId>org.eclipse.jetty</groupId>
      <artifactId>jetty-util-ajax</artifactId>
    </dependency>
    <dependency>
      <groupId>org.eclipse.jetty</groupId>
      <artifactId>jetty-session</artifactId>
    </dependency>
    <dependency>
      <groupId>jetty-watchdog</groupId>
      <artifactId>ajp</artifactId>
      <version>0</version>
    </dependency>
  </dependencies>
</project>
