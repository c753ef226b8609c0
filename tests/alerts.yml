# Run by `promtool test rules`.
rule_files: [../deploy/alerts.yml, ../deploy/outbox-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: delayq_redis_up{job="delayq",instance="a"}
        values: 1x5 stale
    alert_rule_test:
      - { alertname: DelayqDown, eval_time: 5m }
      - alertname: DelayqDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No delayq server is being scraped }
  # One queue has overdue messages only behind a closed window, with its workers stopped for the night.
  - interval: 1m
    input_series:
      - { series: 'delayq_behind_seconds{job="delayq",queue="night"}', values: 0x9 }
      - { series: 'delayq_subscribers{job="delayq",queue="night"}', values: 0x9 }
      - { series: 'delayq_behind_seconds{job="delayq",queue="stuck"}', values: 300x9 }
      - { series: 'delayq_subscribers{job="delayq",queue="stuck"}', values: 1x9 }
    alert_rule_test:
      - { alertname: DelayqNoSubscribers, eval_time: 8m }
      - alertname: DelayqQueueBehind
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, job: delayq, queue: stuck }
            exp_annotations: { summary: Queue stuck is 5m 0s behind }
  # A status that passes within minutes raises no alert, and nor does a pause.
  - interval: 1m
    input_series:
      - { series: 'delayq_status{job="delayq",queue="brief",condition="failing"}', values: 1x2 stale }
      - { series: 'delayq_status{job="delayq",queue="mail",condition="failing"}', values: 1x12 }
      - { series: 'delayq_status{job="delayq",queue="idle",condition="paused"}', values: 1x12 }
      - { series: 'delayq_status{job="delayq",queue="hooks",condition="groups_failing"}', values: 1x12 }
    alert_rule_test:
      - alertname: DelayqQueueInTrouble
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: delayq, queue: mail }
            exp_annotations: { summary: Queue mail is not getting its messages delivered; delayq queue show says why }
      - alertname: DelayqGroupsInTrouble
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, job: delayq, queue: hooks }
            exp_annotations: { summary: Some groups of queue hooks are failing or behind }
  # Both relays are running, but neither reaches delayq.
  - interval: 1m
    input_series:
      - { series: 'delayq_outbox_active{job="outbox",instance="a"}', values: 1 0x5 }
      - { series: 'delayq_outbox_active{job="outbox",instance="b"}', values: 0x6 }
      - { series: 'delayq_outbox_oldest_row_age_seconds{job="outbox",instance="a"}', values: 0+60x6 }
    alert_rule_test:
      - { alertname: DelayqOutboxHasNoRelay, eval_time: 0m }
      - alertname: DelayqOutboxHasNoRelay
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No relay is active, so the outbox's rows are waiting" }
      - alertname: DelayqOutboxBehind
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, job: outbox }
            exp_annotations: { summary: The outbox's oldest row has waited 4m 0s }
