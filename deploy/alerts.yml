# Prometheus alert rules. docs/monitoring.md says what to do about each.
# The rules on a queue's status follow the same status as the dashboard and the command line.
# Every server reports the same counts from Redis, so those are taken with max, not sum.
groups:
  - name: delayq
    rules:
      # With several deployments in one Prometheus, repeat this rule with each one's job label.
      - alert: DelayqDown
        expr: absent(delayq_redis_up)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No delayq server is being scraped

      - alert: DelayqRedisDown
        expr: delayq_redis_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write to Redis"

      - alert: DelayqRedisAlone
        expr: max by (job) (delayq_redis_primaries_alone) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis is running without its replica, so a failover would lose messages

      - alert: DelayqRedisFull
        expr: sum by (job) (rate(delayq_redis_errors_total{kind="out_of_memory"}[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: Redis is out of memory, and new messages are refused

      - alert: DelayqForgettingEarly
        expr: max by (job, queue) (increase(delayq_outcomes_total{outcome="forgotten"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Redis is full, so queue {{ $labels.queue }} forgets ended ids and histories early"

      - alert: DelayqQueueBehind
        expr: max by (job, queue) (delayq_behind_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Queue {{ $labels.queue }} is {{ $value | humanizeDuration }} behind"

      - alert: DelayqQueueInTrouble
        expr: max by (job, queue) (delayq_status{condition=~"unreachable|damaged|failing|stalled"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Queue {{ $labels.queue }} is not getting its messages delivered; delayq queue show says why"

      - alert: DelayqGroupsInTrouble
        expr: max by (job, queue) (delayq_status{condition=~"groups_failing|groups_behind"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Some groups of queue {{ $labels.queue }} are failing or behind"

      - alert: DelayqNoSubscribers
        expr: >
          max by (job, queue) (delayq_behind_seconds) > 2
          and sum by (job, queue) (delayq_subscribers) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.queue }} has due messages and no subscriber"

      - alert: DelayqLeftPaused
        expr: max by (job, queue) (delayq_paused * delayq_overdue_messages) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.queue }} has been paused for an hour, with messages due"

      - alert: DelayqDeadLetters
        expr: max by (job, queue) (increase(delayq_outcomes_total{outcome="dead"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.queue }} has new dead letters"

      - alert: DelayqNearCapacity
        expr: sum without (state) (delayq_messages) / (delayq_capacity > 0) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.queue }} is at {{ $value | humanizePercentage }} of its capacity"

      - alert: DelayqCallsFailing
        expr: >
          sum by (job) (rate(delayq_rpc_duration_seconds_count{code=~"UNAVAILABLE|INTERNAL|RESOURCE_EXHAUSTED"}[5m]))
          / sum by (job) (rate(delayq_rpc_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail"

      - alert: DelayqQueuesUnwatched
        expr: delayq_scrape_complete == 0 and delayq_redis_up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Some queues are missing from the metrics, so no other rule covers them
