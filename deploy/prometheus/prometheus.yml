global:
  scrape_interval: 30s
  evaluation_interval: 1m

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# NodeDown watches the jobs whose names start with digesta.
scrape_configs:
  - job_name: digesta-node
    static_configs:
      - targets: ["node:9480"]

  # These run only with their profiles, and are scraped while their names resolve.
  - job_name: digesta-profiles
    dns_sd_configs:
      - {names: [exporter], type: A, port: 9481}
      - {names: [simulator-node], type: A, port: 9480}
    relabel_configs:
      # A restarted container may get another address, which must not start a new series.
      - source_labels: [__meta_dns_name]
        target_label: instance
