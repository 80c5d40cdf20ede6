# Written by `digesta rules`. Write it again rather than editing it.
groups:
- name: digesta
  rules:
  - record: digesta:nis:increase
    expr: increase(digesta_nis_total[6h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisDrift
      step: 5m
  - record: digesta:nis_dof:increase
    expr: increase(digesta_nis_dof_total[6h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisDrift
      step: 5m
  - record: digesta:nis:increase
    expr: increase(digesta_nis_total[1h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisBurst
      step: 5m
  - record: digesta:nis_dof:increase
    expr: increase(digesta_nis_dof_total[1h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisBurst
      step: 5m
  - record: digesta:nis:increase
    expr: increase(digesta_channel_nis_total{kind="online"}[6h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisChannel
      step: 5m
  - record: digesta:nis_dof:increase
    expr: increase(digesta_channel_nis_dof_total{kind="online"}[6h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisChannel
      step: 5m
  - record: digesta:nis:increase
    expr: increase(digesta_channel_nis_total{kind="lab"}[14d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisLab
      step: 5m
  - record: digesta:nis_dof:increase
    expr: increase(digesta_channel_nis_dof_total{kind="lab"}[14d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisLab
      step: 5m
  - record: digesta:nis:increase
    expr: increase(digesta_nis_total[1d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisLow
      step: 5m
  - record: digesta:nis_dof:increase
    expr: increase(digesta_nis_dof_total[1d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      <= 300
    labels:
      rule: NisLow
      step: 5m
  - record: digesta:nis:increase
    expr: increase(digesta_nis_total[3d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisDrift
      step: 1h
  - record: digesta:nis_dof:increase
    expr: increase(digesta_nis_dof_total[3d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisDrift
      step: 1h
  - record: digesta:nis:increase
    expr: increase(digesta_nis_total[12h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisBurst
      step: 1h
  - record: digesta:nis_dof:increase
    expr: increase(digesta_nis_dof_total[12h]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisBurst
      step: 1h
  - record: digesta:nis:increase
    expr: increase(digesta_channel_nis_total{kind="online"}[3d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisChannel
      step: 1h
  - record: digesta:nis_dof:increase
    expr: increase(digesta_channel_nis_dof_total{kind="online"}[3d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisChannel
      step: 1h
  - record: digesta:nis:increase
    expr: increase(digesta_channel_nis_total{kind="lab"}[14d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisLab
      step: 1h
  - record: digesta:nis_dof:increase
    expr: increase(digesta_channel_nis_dof_total{kind="lab"}[14d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisLab
      step: 1h
  - record: digesta:nis:increase
    expr: increase(digesta_nis_total[12d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisLow
      step: 1h
  - record: digesta:nis_dof:increase
    expr: increase(digesta_nis_dof_total[12d]) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d])
      == 3600
    labels:
      rule: NisLow
      step: 1h
  - record: digesta:nis:ratio
    expr: digesta:nis:increase / (digesta:nis_dof:increase > 0)
  - record: digesta:nis:z
    expr: (digesta:nis:ratio ^ (1 / 3) - 1 + 2 / (9 * digesta:nis_dof:increase)) / sqrt(2 / (9 * digesta:nis_dof:increase))
  - alert: NisDrift
    expr: digesta:nis:ratio{rule="NisDrift", step="5m"} > 1.5 and digesta:nis:z > 4 and digesta:nis_dof:increase
      >= 12
    for: 30m
    labels:
      severity: warning
      step: 5m
    annotations:
      summary: The readings have disagreed with the model for hours, so the estimates are in doubt.
      description: 'Look at NIS by channel. One channel points to its sensor. Several point to the feed
        or the biology: check the feed records and measure FOS/TAC.'
  - alert: NisBurst
    expr: digesta:nis:ratio{rule="NisBurst", step="5m"} > 3 and digesta:nis:z > 5 and digesta:nis_dof:increase
      >= 12
    for: 15m
    labels:
      severity: warning
      step: 5m
    annotations:
      summary: The readings have suddenly left the model's prediction.
      description: Look for an unrecorded feed, a stopped mixer or pump, a gas leak or work on a sensor.
  - alert: NisChannel
    expr: digesta:nis:ratio{rule="NisChannel", step="5m"} > 3 and digesta:nis:z > 5 and digesta:nis_dof:increase
      >= 12
    for: 30m
    labels:
      severity: warning
      step: 5m
    annotations:
      summary: One online channel disagrees with the model.
      description: Compare the sensor with a reference, then clean or calibrate it. If it is right, check
        its unit and its noise in the plant file.
  - alert: NisLab
    expr: digesta:nis:ratio{rule="NisLab", step="5m"} > 3 and digesta:nis:z > 3 and digesta:nis_dof:increase
      >= 2
    for: 0s
    labels:
      severity: warning
      step: 5m
    annotations:
      summary: Laboratory results disagree with the model.
      description: Check the unit and the time of sampling, and repeat the sample. If it stands, trust
        the laboratory over the estimate.
  - alert: NisLow
    expr: digesta:nis:ratio{rule="NisLow", step="5m"} < 0.5 and digesta:nis:z < -4 and digesta:nis_dof:increase
      >= 12
    for: 1h
    labels:
      severity: info
      step: 5m
    annotations:
      summary: The readings agree with the model better than their stated noise allows.
      description: Look for frozen or smoothed signals. If there are none, lower the sensors' noise in
        the plant file.
  - alert: NoReadings
    expr: increase(digesta_nis_dof_total[1h]) == 0 and last_over_time(digesta_nis_dof_total[1h] offset
      1h) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d]) <= 300
    for: 5m
    labels:
      severity: warning
      step: 5m
    annotations:
      summary: The filter has used no reading for twelve steps or more, so the NIS alerts are blind.
      description: Check the gateway and its clock, and try one of its payloads with digesta check.
  - alert: ReadingsDropped
    expr: sum without (reason) (increase(digesta_readings_dropped_total[1h])) / (sum without (reason)
      (increase(digesta_readings_dropped_total[1h])) + increase(digesta_nis_dof_total[1h])) > 0.05 and
      on (job, instance, plant) last_over_time(digesta_step_seconds[1d]) <= 300
    for: 5m
    labels:
      severity: warning
      step: 5m
    annotations:
      summary: Readings arrive, but the estimator sets a share of them aside as not credible.
      description: The dashboard gives the reason, and digesta replay on the store names the channel.
        Check that sensor and its unit.
  - alert: NisDrift
    expr: digesta:nis:ratio{rule="NisDrift", step="1h"} > 1.5 and digesta:nis:z > 4 and digesta:nis_dof:increase
      >= 12
    for: 6h
    labels:
      severity: warning
      step: 1h
    annotations:
      summary: The readings have disagreed with the model for hours, so the estimates are in doubt.
      description: 'Look at NIS by channel. One channel points to its sensor. Several point to the feed
        or the biology: check the feed records and measure FOS/TAC.'
  - alert: NisBurst
    expr: digesta:nis:ratio{rule="NisBurst", step="1h"} > 3 and digesta:nis:z > 5 and digesta:nis_dof:increase
      >= 12
    for: 3h
    labels:
      severity: warning
      step: 1h
    annotations:
      summary: The readings have suddenly left the model's prediction.
      description: Look for an unrecorded feed, a stopped mixer or pump, a gas leak or work on a sensor.
  - alert: NisChannel
    expr: digesta:nis:ratio{rule="NisChannel", step="1h"} > 3 and digesta:nis:z > 5 and digesta:nis_dof:increase
      >= 12
    for: 6h
    labels:
      severity: warning
      step: 1h
    annotations:
      summary: One online channel disagrees with the model.
      description: Compare the sensor with a reference, then clean or calibrate it. If it is right, check
        its unit and its noise in the plant file.
  - alert: NisLab
    expr: digesta:nis:ratio{rule="NisLab", step="1h"} > 3 and digesta:nis:z > 3 and digesta:nis_dof:increase
      >= 2
    for: 0s
    labels:
      severity: warning
      step: 1h
    annotations:
      summary: Laboratory results disagree with the model.
      description: Check the unit and the time of sampling, and repeat the sample. If it stands, trust
        the laboratory over the estimate.
  - alert: NisLow
    expr: digesta:nis:ratio{rule="NisLow", step="1h"} < 0.5 and digesta:nis:z < -4 and digesta:nis_dof:increase
      >= 12
    for: 12h
    labels:
      severity: info
      step: 1h
    annotations:
      summary: The readings agree with the model better than their stated noise allows.
      description: Look for frozen or smoothed signals. If there are none, lower the sensors' noise in
        the plant file.
  - alert: NoReadings
    expr: increase(digesta_nis_dof_total[12h]) == 0 and last_over_time(digesta_nis_dof_total[12h] offset
      12h) and on (job, instance, plant) last_over_time(digesta_step_seconds[1d]) == 3600
    for: 5m
    labels:
      severity: warning
      step: 1h
    annotations:
      summary: The filter has used no reading for twelve steps or more, so the NIS alerts are blind.
      description: Check the gateway and its clock, and try one of its payloads with digesta check.
  - alert: ReadingsDropped
    expr: sum without (reason) (increase(digesta_readings_dropped_total[12h])) / (sum without (reason)
      (increase(digesta_readings_dropped_total[12h])) + increase(digesta_nis_dof_total[12h])) > 0.05 and
      on (job, instance, plant) last_over_time(digesta_step_seconds[1d]) == 3600
    for: 5m
    labels:
      severity: warning
      step: 1h
    annotations:
      summary: Readings arrive, but the estimator sets a share of them aside as not credible.
      description: The dashboard gives the reason, and digesta replay on the store names the channel.
        Check that sensor and its unit.
  - alert: AcidificationRisk
    expr: last_over_time(digesta_probability{event=~".*p_above_limit"}[5m]) > 0.5
    for: 1h
    labels:
      severity: critical
    annotations:
      summary: FOS/TAC is more likely than not above the plant's limit, by the estimate.
      description: Measure FOS/TAC today, and do not raise the feed until the result is known.
  - alert: InhibitionLikely
    expr: last_over_time(digesta_probability{event=~".*p_inhibited"}[5m]) > 0.5
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: Inhibited microbes explain the readings better than healthy ones.
      description: Ask what changed in the substrates, check the temperature, and measure ammonia and
        acids.
  - alert: LimitPassed
    expr: max_over_time(digesta_limit_alarm[1h]) == 1
    for: 0s
    labels:
      severity: critical
    annotations:
      summary: A measured FOS/TAC or pH is past the plant's limit, whatever the estimate says.
      description: Repeat the measurement. If it stands, cut the feed and follow the plant's procedure
        for acidification.
  - alert: NodeDown
    expr: up{job=~"digesta.*"} == 0
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: Prometheus cannot reach a node or an exporter, so its plants are not watched.
      description: Read the service's log and start it. The broker keeps timestamped readings meanwhile.
  - alert: PlantAbsent
    expr: max by (job, plant) (last_over_time(digesta_node_state[1d])) unless on (job, plant) digesta_node_state
      or absent(digesta_node_state)
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: A plant that was reported within the last day is missing, or no plant is reported.
      description: Check the node's log, its plant files and Prometheus's targets. If the plant was removed
        on purpose, silence this for a day.
  - alert: NodeOffline
    expr: digesta_node_state{state="offline"} == 1
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: The plant's node has left the broker, or has stopped sending its status.
      description: Check the gateway's power and network, then the node's log.
  - alert: BrokerLost
    expr: digesta_mqtt_connected == 0
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: The node has no connection to the broker, and takes no steps.
      description: 'The node''s log names the cause: address, password, certificate or a second node with
        the same client id.'
  - alert: NodeFault
    expr: last_over_time(digesta_node_state{state=~"storage_fault|clock_fault"}[5m]) == 1
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: The node has paused, because it cannot write its store or does not trust its clock.
      description: For storage_fault, free or replace the disk. For clock_fault, restore time synchronisation.
        The node resumes by itself.
  - alert: EstimateStale
    expr: time() - digesta_estimate_timestamp_seconds > 3 * digesta_step_seconds and digesta_wall_clock
      == 1
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: The newest estimate is more than three steps old.
      description: If pending steps are falling, the node is catching up. Otherwise check that the broker
        lets it write and read its tick topic.
  - alert: FaultCounted
    expr: increase(digesta_faults_total[1h]) > 0 or digesta_faults_total > 0 and on (job, instance) time()
      - process_start_time_seconds < 3600
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: Within the last hour data may have been lost, or a worker or the filter was restarted.
      description: Find the kind in the node's log. After session_lost or broker_dropped, send the missing
        readings again; after publish_refused, correct the broker's ACL; after corrupt, check the disk.
  - alert: DiskLow
    expr: last_over_time(digesta_store_free_bytes[5m]) < 268435456
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: The disk that holds the store is nearly full.
      description: Free some space, or lower store_mib in the plant file.
  - alert: ChannelStale
    expr: last_over_time(digesta_channel_stale[5m]) == 1
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: A channel has missed three of its expected readings.
      description: Check the sensor and its mapping, or correct its interval in the plant file.
  - alert: InputsRejected
    expr: (sum by (job, instance, plant) (increase(digesta_inputs_total{outcome!~"accepted|late|duplicate"}[1h]))
      + sum by (job, instance, plant) (increase(digesta_messages_rejected_total[1h]))) / (sum by (job,
      instance, plant) (increase(digesta_inputs_total[1h])) + sum by (job, instance, plant) (increase(digesta_messages_rejected_total[1h])))
      > 0.05
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: The node is refusing a share of its inputs.
      description: The dashboard gives the outcome. future and too_late mean a wrong clock, conflict means
        two senders, and invalid or malformed can be tried with digesta check.
  - alert: RulesMissing
    expr: last_over_time(digesta_step_seconds[5m]) unless (last_over_time(digesta_step_seconds[1d]) <=
      300) unless (last_over_time(digesta_step_seconds[1d]) == 3600)
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: These rules do not cover the plant's step length, so it has no NIS alerts.
      description: Write the rules again with digesta rules, naming every step length, and reload Prometheus.
