# A Prometheus rule file. docs/metrics.md shows how to apply it as a PrometheusRule.
groups:
- name: berth
  rules:
  - alert: BerthHasNoLeader
    expr: absent(berth_leader == 1)
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: No replica of Berth is scheduling, or none can be scraped.
      description: No job is admitted and no pod is bound. The log of a standby says what it waits for.

  - alert: BerthHasSeveralLeaders
    expr: sum(berth_leader) > 1
    for: 6m
    labels: {severity: critical}
    annotations:
      summary: More than one replica of Berth is scheduling.
      description: Quota can be exceeded. Turn leaderElection.leaderElect on, or run one replica.

  - alert: BerthCertificateExpiresSoon
    expr: berth_certificate_expiry_timestamp_seconds - time() < 7 * 86400
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: The webhook certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}.
      description: It should have been renewed by now. Once it expires, queued jobs cannot be created.

  - alert: BerthConfigRejected
    expr: berth_config_last_reload_successful == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} has rejected its configuration file."
      description: It runs with the last good one. The ConfigRejected event names the key.

  - alert: BerthApiRequestsFail
    expr: >-
      sum by (instance) (rate(berth_api_requests_total{code=~"none|401|403|429|5.."}[5m]))
      / sum by (instance) (rate(berth_api_requests_total[5m])) > 0.25
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of the requests of {{ $labels.instance }} fail."
      description: For 403, look at Berth's RBAC; for 429, at its FlowSchema; otherwise at the API server.

  - alert: BerthBindingsFail
    expr: sum(rate(berth_bindings_total{result="failed"}[5m])) / sum(rate(berth_bindings_total[5m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of bindings fail."
      description: Each pod's PodScheduled condition gives the cause, which is often a volume.

  - alert: BerthFallsBehind
    expr: min_over_time(berth_work_queue_depth[15m]) > 100
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The {{ $labels.controller }} controller of {{ $labels.instance }} does not catch up with its work.
      description: Look at the API server's latency, and at clientConnection.qps.

  - alert: BerthDropsEvents
    expr: rate(berth_events_dropped_total[10m]) > 0
    for: 15m
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.instance }} is dropping events."
      description: Scheduling is not affected, but users may not be told why their jobs wait. The log gives the cause.

  - alert: BerthWorkloadsLackRoom
    expr: berth_workloads_lacking_room > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Admitted Workloads of {{ $labels.cluster_queue }} keep losing their room on the nodes.
      description: Look for nodes that fail or are drained, and for another scheduler that fills them.

  - alert: BerthClusterQueueInactive
    expr: >-
      kueue_cluster_queue_status{status="pending", replica_role!="follower"} == 1
      and on (cluster_queue) kueue_pending_workloads{replica_role!="follower"} > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: ClusterQueue {{ $labels.cluster_queue }} is inactive, and Workloads wait in it.
      description: Its Active condition says why.

  - alert: BerthClusterQueueStalled
    expr: >-
      sum by (cluster_queue) (kueue_pending_workloads{replica_role!="follower"}) > 0
      and on (cluster_queue) kueue_reserving_active_workloads{replica_role!="follower"} == 0
      and on (cluster_queue) kueue_cluster_queue_status{status="active", replica_role!="follower"} == 1
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: Nothing has run in ClusterQueue {{ $labels.cluster_queue }} for an hour, though Workloads wait.
      description: Ask berth explain about the first in line.
