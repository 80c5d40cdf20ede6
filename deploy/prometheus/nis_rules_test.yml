# promtool test rules deploy/prometheus/*_test.yml
# Most plants here report 5 channels every 5 minutes, so a consistent filter adds 5 to each counter.
rule_files: [rules.yml]
evaluation_interval: 5m

tests:
  - name: a doubled variance raises NisDrift, which clears; a healthy plant raises nothing
    interval: 5m
    input_series:
      - {series: 'digesta_step_seconds{plant="a"}', values: 300x400}
      - {series: 'digesta_nis_dof_total{plant="a"}', values: 0+5x400}
      - {series: 'digesta_nis_total{plant="a"}', values: 0+5x143 720+10x71 1440+5x184}
      - {series: 'digesta_step_seconds{plant="healthy"}', values: 300x400}
      - {series: 'digesta_nis_dof_total{plant="healthy"}', values: 0+5x400}
      - {series: 'digesta_nis_total{plant="healthy"}', values: 0+5x400}
    # From 12 h on, r passes 1.5 after 3 h, and must stay there for 30 min.
    alert_rule_test:
      - {alertname: NisDrift, eval_time: 15h25m, exp_alerts: []}
      - alertname: NisDrift
        eval_time: 15h40m
        exp_alerts:
          - exp_labels: {plant: a, rule: NisDrift, severity: warning, step: 5m}
            exp_annotations:
              summary: >-
                The readings have disagreed with the model for hours, so the estimates are in doubt.
              description: >-
                Look at NIS by channel. One channel points to its sensor. Several point to the feed
                or the biology: check the feed records and measure FOS/TAC.
      - {alertname: NisDrift, eval_time: 21h10m, exp_alerts: []}
    promql_expr_test:
      - expr: &ever count by (plant, alertname, channel) (max_over_time(ALERTS{alertname=~"Nis.*", alertstate="firing"}[30d]))
        eval_time: 33h
        exp_samples: [{labels: '{plant="a", alertname="NisDrift"}', value: 1}]

  - name: an excess that is real but small, or large but on too few readings, raises nothing
    interval: 5m
    input_series:
      - {series: 'digesta_step_seconds{plant="many"}', values: 300x100}
      - {series: 'digesta_nis_dof_total{plant="many"}', values: 0+100x100}
      - {series: 'digesta_nis_total{plant="many"}', values: 0+140x100}
      - {series: 'digesta_step_seconds{plant="few"}', values: 300x100}
      - {series: 'digesta_nis_dof_total{plant="few"}', values: 0x20 0+1x8 8x70}
      - {series: 'digesta_nis_total{plant="few"}', values: 0x20 0+15x8 120x70}
      # r = 1.55 on 72 readings is z = 2.9.
      - {series: 'digesta_step_seconds{plant="chance"}', values: 300x100}
      - {series: 'digesta_nis_dof_total{plant="chance"}', values: 0+1x100}
      - {series: 'digesta_nis_total{plant="chance"}', values: 0+1.55x100}
      # Channels come and go.
      - {series: 'digesta_step_seconds{plant="changing"}', values: 300x100}
      - {series: 'digesta_nis_dof_total{plant="changing"}', values: 0+1x49 50+20x50}
      - {series: 'digesta_nis_total{plant="changing"}', values: 0+1x49 50+20x50}
    promql_expr_test:
      - {expr: *ever, eval_time: 8h20m, exp_samples: []}

  - name: a restart neither ends an alert nor raises one, and nor does a lost store
    interval: 5m
    input_series:
      - {series: 'digesta_step_seconds{plant="a"}', values: 300x99 stale _ 300x20}
      - {series: 'digesta_nis_dof_total{plant="a"}', values: 0+5x99 stale _ 510+5x20}
      - {series: 'digesta_nis_total{plant="a"}', values: 0+10x99 stale _ 1020+10x20}
      # This plant's drift ended long ago, and is still in its totals.
      - {series: 'digesta_step_seconds{plant="healed"}', values: 300x99 stale _ 300x20}
      - {series: 'digesta_nis_dof_total{plant="healed"}', values: 9000+5x99 stale _ 9510+5x20}
      - {series: 'digesta_nis_total{plant="healed"}', values: 90000+5x99 stale _ 90510+5x20}
      - {series: 'digesta_step_seconds{plant="reset"}', values: 300x122}
      - {series: 'digesta_nis_dof_total{plant="reset"}', values: 9000+5x99 0+5x22}
      - {series: 'digesta_nis_total{plant="reset"}', values: 90000+5x99 0+5x22}
    promql_expr_test:
      - expr: count by (plant) (count_over_time(ALERTS{alertname="NisDrift", alertstate="firing"}[2h1m]) == 25)
        eval_time: 10h
        exp_samples: [{labels: '{plant="a"}', value: 1}]
      - expr: *ever
        eval_time: 10h
        exp_samples: [{labels: '{plant="a", alertname="NisDrift"}', value: 1}]

  - name: each of the other rules fires on its own cause
    interval: 5m
    input_series:
      - {series: 'digesta_step_seconds{plant="upset"}', values: 300x300}
      - {series: 'digesta_nis_dof_total{plant="upset"}', values: 0+5x300}
      - {series: 'digesta_nis_total{plant="upset"}', values: 0+5x99 500+25x8 705+5x191}
      - {series: 'digesta_step_seconds{plant="frozen"}', values: 300x300}
      - {series: 'digesta_nis_dof_total{plant="frozen"}', values: 0+5x300}
      - {series: 'digesta_nis_total{plant="frozen"}', values: 0+2x300}
      - {series: 'digesta_step_seconds{plant="b"}', values: 300x300}
      - {series: 'digesta_channel_nis_dof_total{plant="b", channel="ph", kind="online"}', values: 0+1x300}
      - {series: 'digesta_channel_nis_total{plant="b", channel="ph", kind="online"}', values: 0+4x300}
      - {series: 'digesta_channel_nis_dof_total{plant="b", channel="gas", kind="online"}', values: 0+1x300}
      - {series: 'digesta_channel_nis_total{plant="b", channel="gas", kind="online"}', values: 0+2x300}
      # Two results 3σ out raise the alert; one, however far out, does not.
      - {series: 'digesta_channel_nis_dof_total{plant="b", channel="fos", kind="lab"}', values: 0x99 1x99 2x100}
      - {series: 'digesta_channel_nis_total{plant="b", channel="fos", kind="lab"}', values: 0x99 9x99 18x100}
      - {series: 'digesta_channel_nis_dof_total{plant="b", channel="tac", kind="lab"}', values: 0x99 1x200}
      - {series: 'digesta_channel_nis_total{plant="b", channel="tac", kind="lab"}', values: 0x99 15x200}
    promql_expr_test:
      - expr: *ever
        eval_time: 25h
        exp_samples:
          - {labels: '{plant="upset", alertname="NisBurst"}', value: 1}
          - {labels: '{plant="frozen", alertname="NisLow"}', value: 1}
          - {labels: '{plant="b", alertname="NisChannel", channel="ph"}', value: 1}
          - {labels: '{plant="b", alertname="NisLab", channel="fos"}', value: 1}

  - name: a plant has the windows of its step length, or an alert that says it has none
    interval: 5m
    input_series:
      - {series: 'digesta_step_seconds{plant="hourly"}', values: 3600x120}
      - {series: 'digesta_nis_dof_total{plant="hourly"}', values: 0+5x120}
      - {series: 'digesta_nis_total{plant="hourly"}', values: 0+10x120}
      - {series: 'digesta_step_seconds{plant="minutely"}', values: 60x120}
      - {series: 'digesta_nis_dof_total{plant="minutely"}', values: 0+5x120}
      - {series: 'digesta_nis_total{plant="minutely"}', values: 0+10x120}
      - {series: 'digesta_step_seconds{plant="daily"}', values: 86400x120}
    promql_expr_test:
      - expr: &firing count by (plant, alertname, step) (ALERTS{plant!="", alertstate="firing"})
        eval_time: 5h
        exp_samples:
          - {labels: '{plant="minutely", alertname="NisDrift", step="5m"}', value: 1}
          - {labels: '{plant="daily", alertname="RulesMissing"}', value: 1}
      - expr: *firing
        eval_time: 10h
        exp_samples:
          - {labels: '{plant="hourly", alertname="NisDrift", step="1h"}', value: 1}
          - {labels: '{plant="minutely", alertname="NisDrift", step="5m"}', value: 1}
          - {labels: '{plant="daily", alertname="RulesMissing"}', value: 1}
