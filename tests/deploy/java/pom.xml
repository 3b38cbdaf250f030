<?xml version="1.0" encoding="UTF-8"?>
<!-- The official Java client, which the tests use to parse exported requests. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>relevance-harness</groupId>
  <artifactId>parse-requests</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>co.elastic.clients</groupId>
      <artifactId>elasticsearch-java</artifactId>
      <version>9.5.6</version>
    </dependency>
  </dependencies>
</project>
