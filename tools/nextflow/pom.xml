<?xml version="1.0" encoding="UTF-8"?>
<!-- The oldest supported Nextflow, for machines that have none, and the strict parser that `make lint` runs. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sctumor</groupId>
  <artifactId>nextflow-launcher</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <!-- Nextflow 25.04's own Groovy cannot read the class files of Java 25. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.groovy</groupId>
        <artifactId>groovy-bom</artifactId>
        <version>4.0.32</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <!-- First, so that it wins: no other version of nf-lang is published to Maven. -->
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nf-lang</artifactId>
      <version>25.04.0</version>
    </dependency>
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nextflow</artifactId>
      <version>25.04.4</version>
      <exclusions>
        <!-- Only the Seqera Platform plugin needs it. -->
        <exclusion>
          <groupId>io.seqera</groupId>
          <artifactId>lib-trace</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
