# Single-node servers for trying the harness, on loopback and without passwords. Their data goes with them.
#   docker compose up --wait elasticsearch     http://127.0.0.1:9200
#   docker compose up --wait opensearch        http://127.0.0.1:9201
services:
  elasticsearch:
    image: elasticsearch:9.5.6
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      # `trial` turns on the rrf and linear retrievers for 30 days.
      xpack.license.self_generated.type: ${ELASTIC_LICENSE:-basic}
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    healthcheck: &answers
      test: [CMD, curl, -fs, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=1s"]
      interval: 5s
      retries: 60
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9201:9200"]
    healthcheck: *answers
