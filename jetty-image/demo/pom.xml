<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>jetty-watchdog</groupId>
    <artifactId>parent</artifactId>
    <version>0</version>
  </parent>
  <artifactId>demo</artifactId>
  <description>The application that is served while WEBAPPS is unset.</description>

  <dependencies>
    <dependency>
      <groupId>jakarta.servlet</groupId>
      <artifactId>jakarta.servlet-api</artifactId>
      <version>6.0.0</version>
    </dependency>
  </dependencies>
</project>
