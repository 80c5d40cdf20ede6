route:
  receiver: operator
  group_by: [plant, alertname]
  repeat_interval: 12h

receivers:
  # Until this names a way to reach you, alerts show only in Alertmanager and Grafana.
  - name: operator
    # webhook_configs:
    #   - url: https://example.org/hooks/biogas
    # email_configs:
    #   - to: operator@example.org
    #     from: digesta@example.org
    #     smarthost: mail.example.org:587

# One cause, one message.
inhibit_rules:
  - source_matchers: ['alertname = NodeDown']
    target_matchers: ['alertname = PlantAbsent']
    equal: [job]
  - source_matchers: ['alertname =~ "NodeOffline|BrokerLost|NodeFault"']
    target_matchers: ['alertname =~ "EstimateStale|NoReadings|ChannelStale"']
    equal: [plant]
  - source_matchers: ['alertname = NoReadings']
    target_matchers: ['alertname = ChannelStale']
    equal: [plant]
