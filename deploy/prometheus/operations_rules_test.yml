# promtool test rules deploy/prometheus/*_test.yml
# In each test the plant `ok` comes close to the alert, and must not raise it.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the biology
    interval: 1m
    input_series:
      # The node restarts after 30 min and after 70, which must not delay or end an alert.
      - {series: 'digesta_probability{plant="a", event="p_above_limit"}', values: 0.7x29 stale _ 0.7x37 stale _ 0.7x9}
      - {series: 'digesta_probability{plant="b", event="second.p_inhibited"}', values: 0.9x80}
      - {series: 'digesta_limit_alarm{plant="c", rule="ph"}', values: 0x39 1 0x40}
      - {series: 'digesta_probability{plant="ok", event="p_above_limit"}', values: 0.4x80}
      - {series: 'digesta_probability{plant="ok", event="p_inhibited"}', values: 0.9x40 0.1x40}
      - {series: 'digesta_limit_alarm{plant="ok", rule="ph"}', values: 0x80}
    promql_expr_test:
      - expr: &firing count by (plant, alertname) (ALERTS{plant!="", alertstate="firing"})
        eval_time: 71m
        exp_samples:
          - {labels: '{plant="a", alertname="AcidificationRisk"}', value: 1}
          - {labels: '{plant="b", alertname="InhibitionLikely"}', value: 1}
          - {labels: '{plant="c", alertname="LimitPassed"}', value: 1}

  - name: a target that is down, and nothing reported at all
    interval: 1m
    input_series:
      - {series: 'up{job="digesta-node", instance="down"}', values: 1x9 0x10}
      - {series: 'up{job="digesta-node", instance="ok"}', values: 1x9 0x2 1x8}
      - {series: 'up{job="another", instance="ok"}', values: 0x20}
    promql_expr_test:
      - expr: count by (instance, alertname) (max_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{instance="down", alertname="NodeDown"}', value: 1}
          - {labels: '{alertname="PlantAbsent"}', value: 1}

  - name: the node's state
    interval: 1m
    input_series:
      - {series: 'digesta_node_state{plant="gone", state="online"}', values: 1x9 stale}
      - {series: 'digesta_node_state{plant="a", state="offline"}', values: 0x9 1x10}
      - {series: 'digesta_node_state{plant="b", state="storage_fault"}', values: 0x9 1x10}
      - {series: 'digesta_node_state{plant="c", state="clock_fault"}', values: 0x9 1x10}
      - {series: 'digesta_mqtt_connected{plant="d"}', values: 1x9 0x10}
      - {series: 'digesta_store_free_bytes{plant="e"}', values: 260000000x20}
      - {series: 'digesta_node_state{plant="ok", state="offline"}', values: 0x9 1x2 0x8}
      - {series: 'digesta_node_state{plant="ok", state="catching_up"}', values: 1x9 stale _ 1x8}
      - {series: 'digesta_mqtt_connected{plant="ok"}', values: 1x9 0x2 1x8}
      - {series: 'digesta_store_free_bytes{plant="ok"}', values: 270000000x20}
    promql_expr_test:
      - expr: &ever count by (plant, alertname) (max_over_time(ALERTS{plant!="", alertstate="firing"}[1d]))
        eval_time: 20m
        exp_samples:
          - {labels: '{plant="gone", alertname="PlantAbsent"}', value: 1}
          - {labels: '{plant="a", alertname="NodeOffline"}', value: 1}
          - {labels: '{plant="b", alertname="NodeFault"}', value: 1}
          - {labels: '{plant="c", alertname="NodeFault"}', value: 1}
          - {labels: '{plant="d", alertname="BrokerLost"}', value: 1}
          - {labels: '{plant="e", alertname="DiskLow"}', value: 1}

  - name: an old estimate matters on the wall clock only
    interval: 1m
    input_series:
      - {series: 'digesta_step_seconds{plant="a"}', values: 300x30}
      - {series: 'digesta_wall_clock{plant="a"}', values: 1x30}
      - {series: 'digesta_estimate_timestamp_seconds{plant="a"}', values: 0x30}
      - {series: 'digesta_step_seconds{plant="twin"}', values: 300x30}
      - {series: 'digesta_wall_clock{plant="twin"}', values: 0x30}
      - {series: 'digesta_estimate_timestamp_seconds{plant="twin"}', values: 0x30}
      - {series: 'digesta_step_seconds{plant="ok"}', values: 3600x30}
      - {series: 'digesta_wall_clock{plant="ok"}', values: 1x30}
      - {series: 'digesta_estimate_timestamp_seconds{plant="ok"}', values: 0x30}
    promql_expr_test:
      - {expr: *ever, eval_time: 20m, exp_samples: []}
      - expr: *ever
        eval_time: 30m
        exp_samples: [{labels: '{plant="a", alertname="EstimateStale"}', value: 1}]

  - name: silence
    interval: 1m
    input_series:
      - {series: 'digesta_step_seconds{plant="a"}', values: 300x130}
      - {series: 'digesta_nis_dof_total{plant="a"}', values: 0+1x20 20x110}
      - {series: 'digesta_nis_total{plant="a"}', values: 0+1x20 20x110}
      - {series: 'digesta_channel_stale{plant="b", channel="ph"}', values: 0x100 1x30}
      # A new plant, whose first reading comes after 40 minutes, and then one each hour.
      - {series: 'digesta_step_seconds{plant="ok"}', values: 300x130}
      - {series: 'digesta_nis_dof_total{plant="ok"}', values: 0x39 5x59 10x30}
      - {series: 'digesta_nis_total{plant="ok"}', values: 0x39 5x59 10x30}
      - {series: 'digesta_channel_stale{plant="ok", channel="ph"}', values: 0x100 1 0x29}
    promql_expr_test:
      - {expr: *ever, eval_time: 78m, exp_samples: []}
      - expr: *ever
        eval_time: 130m
        exp_samples:
          - {labels: '{plant="a", alertname="NoReadings"}', value: 1}
          - {labels: '{plant="b", alertname="ChannelStale"}', value: 1}

  - name: readings that the estimator sets aside
    interval: 1m
    input_series:
      - {series: 'digesta_step_seconds{plant="a"}', values: 300x20}
      - {series: 'digesta_nis_dof_total{plant="a"}', values: 0+4x20}
      - {series: 'digesta_readings_dropped_total{plant="a", reason="invalid"}', values: 0+1x20}
      - {series: 'digesta_step_seconds{plant="ok"}', values: 300x20}
      - {series: 'digesta_nis_dof_total{plant="ok"}', values: 0+5x20}
      - {series: 'digesta_readings_dropped_total{plant="ok", reason="invalid"}', values: 0x9 1x10}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples: [{labels: '{plant="a", alertname="ReadingsDropped"}', value: 1}]

  - name: refused inputs and messages
    interval: 1m
    input_series:
      - {series: 'digesta_inputs_total{plant="a", outcome="accepted"}', values: 0+94x20}
      - {series: 'digesta_inputs_total{plant="a", outcome="future"}', values: 0+6x20}
      - {series: 'digesta_messages_rejected_total{plant="a", reason="malformed"}', values: 0x20}
      - {series: 'digesta_inputs_total{plant="b", outcome="invalid"}', values: 0x20}
      - {series: 'digesta_messages_rejected_total{plant="b", reason="malformed"}', values: 0+1x20}
      - {series: 'digesta_inputs_total{plant="ok", outcome="late"}', values: 0+48x20}
      - {series: 'digesta_inputs_total{plant="ok", outcome="duplicate"}', values: 0+48x20}
      - {series: 'digesta_inputs_total{plant="ok", outcome="invalid"}', values: 0+2x20}
      - {series: 'digesta_messages_rejected_total{plant="ok", reason="malformed"}', values: 0+2x20}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{plant="a", alertname="InputsRejected"}', value: 1}
          - {labels: '{plant="b", alertname="InputsRejected"}', value: 1}

  - name: a fault counts even if a restart leaves its counter where it was
    interval: 1m
    input_series:
      - {series: 'digesta_faults_total{instance="a", plant="a", kind="corrupt"}', values: 0x99 1x70}
      - {series: 'digesta_faults_total{instance="b", plant="b", kind="session_lost"}', values: 1x170}
      - {series: 'process_start_time_seconds{instance="b"}', values: 0x99 6000x70}
      - {series: 'digesta_faults_total{instance="ok", plant="ok", kind="corrupt"}', values: 1x170}
      - {series: 'process_start_time_seconds{instance="ok"}', values: 0x170}
    promql_expr_test:
      - expr: *firing
        eval_time: 110m
        exp_samples:
          - {labels: '{plant="a", alertname="FaultCounted"}', value: 1}
          - {labels: '{plant="b", alertname="FaultCounted"}', value: 1}
      - {expr: *firing, eval_time: 165m, exp_samples: []}
