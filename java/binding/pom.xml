<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.spillway</groupId>
    <artifactId>spillway-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>spillway</artifactId>
  <description>The Java binding of the Spillway shuffle store</description>

  <properties>
    <maven.compiler.release>11</maven.compiler.release>
  </properties>

  <build>
    <resources>
      <!-- make stages the native libraries here. -->
      <resource>
        <directory>${spillway.root}/target/native</directory>
      </resource>
    </resources>
  </build>
</project>
