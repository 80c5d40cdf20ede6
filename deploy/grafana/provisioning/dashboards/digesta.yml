apiVersion: 1

providers:
  - name: digesta
    type: file
    options:
      path: /etc/grafana/dashboards
