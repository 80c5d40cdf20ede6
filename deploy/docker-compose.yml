# First run make-passwords.sh and put a plant file in plants/. See docs/deployment.md.

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-digesta: &digesta
  <<: *service
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  depends_on: [mosquitto]

x-node: &node
  <<: *digesta
  stop_grace_period: 30s
  environment:
    DIGESTA_MQTT_USERNAME: node
    DIGESTA_MQTT_PASSWORD_FILE: /run/secrets/mqtt-node
  secrets: [mqtt-node]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9480/metrics')"]
    start_period: 10m

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    read_only: true
    tmpfs: [/tmp]
    entrypoint: [sh, -ec]
    command:
      - |
        sh /scripts/hash-passwords.sh /run/secrets /tmp/digesta.passwords
        sh /scripts/recover.sh /mosquitto/data/mosquitto.db
        exec /usr/sbin/mosquitto -c /mosquitto/config/mosquitto.conf
    secrets: [mqtt-node, mqtt-gateway, mqtt-simulator, mqtt-viewer]
    volumes:
      - ./mosquitto:/scripts:ro
      - ./mosquitto/container.conf:/mosquitto/config/mosquitto.conf:ro
      - ./mosquitto/digesta.conf:/mosquitto/config/conf.d/digesta.conf:ro
      - ./mosquitto/digesta.acl:/mosquitto/config/digesta.acl:ro
      - mosquitto:/mosquitto/data
    ports: ["127.0.0.1:1883:1883"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "1883"]

  node:
    <<: *node
    command: >-
      node --config /etc/digesta/plants --broker mosquitto:1883 --allow-plaintext
      --metrics 0.0.0.0:9480
    volumes:
      - ./plants:/etc/digesta/plants:ro
      - store:/var/lib/digesta
      - compiled:/var/cache/digesta

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes:
      - ./alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-admin
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/digesta.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    secrets: [grafana-admin]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus, alertmanager]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

  # For nodes elsewhere that reach this broker, but that Prometheus cannot reach.
  exporter:
    <<: *digesta
    profiles: [exporter]
    command: exporter --broker mosquitto:1883 --allow-plaintext --metrics 0.0.0.0:9481
    environment:
      DIGESTA_MQTT_USERNAME: viewer
      DIGESTA_MQTT_PASSWORD_FILE: /run/secrets/mqtt-viewer
    secrets: [mqtt-viewer]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9481/metrics')"]

  # The simulated plant has a node and a store of its own, so it never touches a real history.
  simulator-node:
    <<: *node
    profiles: [simulator]
    command: >-
      node --example simple --clock stream --broker mosquitto:1883 --allow-plaintext
      --metrics 0.0.0.0:9480
    volumes:
      - simulator-store:/var/lib/digesta
      - compiled:/var/cache/digesta

  simulator:
    <<: *digesta
    profiles: [simulator]
    command: simulate --example simple --speed-up 120 --broker mosquitto:1883 --allow-plaintext
    environment:
      DIGESTA_MQTT_USERNAME: simulator
      DIGESTA_MQTT_PASSWORD_FILE: /run/secrets/mqtt-simulator
    secrets: [mqtt-simulator]
    volumes:
      - compiled:/var/cache/digesta
    depends_on: [simulator-node]

secrets:
  mqtt-node: {file: ./secrets/mqtt-node}
  mqtt-gateway: {file: ./secrets/mqtt-gateway}
  mqtt-simulator: {file: ./secrets/mqtt-simulator}
  mqtt-viewer: {file: ./secrets/mqtt-viewer}
  grafana-admin: {file: ./secrets/grafana-admin}

volumes:
  mosquitto:
  store:
  simulator-store:
  compiled:
  prometheus:
  alertmanager:
  grafana:
