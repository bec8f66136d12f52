rule_files: [../../../deploy/prometheus/alerts.yml]

tests:
  - name: a healthy service is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast", instance="a"}', values: 1x90}
      - {series: 'holdfast_database_up{instance="a"}', values: 1x90}
      - {series: 'holdfast_held_nodes{instance="a"}', values: 0x90}
      - {series: 'holdfast_moves_total{instance="a"}', values: 0+1x90}
      - {series: 'holdfast_stale_answers_total{instance="a"}', values: 7x90}
      - {series: 'holdfast_refusals_total{instance="a", reason="invalid"}', values: 0+5x90}
      - {series: 'holdfast_runs_total{instance="a", outcome="ok"}', values: 0+50x90}
      - {series: 'holdfast_runs_total{instance="a", outcome="failed"}', values: 0+1x90}
      - {series: 'holdfast_warned_nodes{instance="a", warning="failing"}', values: 0x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 80m, exp_samples: []}

  - name: with no replica left, one alert says so
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast", instance="a"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="HoldfastDown"}', value: 1}]

  - name: every other trouble has its alert
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast", instance="a"}', values: 1x90}
      - {series: 'up{job="holdfast", instance="b"}', values: 0x90}
      - {series: 'holdfast_database_up{instance="a"}', values: 0x90}
      - {series: 'holdfast_held_nodes{instance="a"}', values: 2x90}
      - {series: 'holdfast_moves_total{instance="a"}', values: 0+10x90}
      - {series: 'holdfast_runs_total{instance="a", outcome="ok"}', values: 0+5x90}
      - {series: 'holdfast_runs_total{instance="a", outcome="compile_failed"}', values: 0+1x90}
      - {series: 'holdfast_needless_restarts_total{instance="a"}', values: 0+1x90}
      - {series: 'holdfast_warned_nodes{instance="a", warning="failing"}', values: 2x90}
      - {series: 'holdfast_warned_nodes{instance="a", warning="flipping"}', values: 2x90}
      - {series: 'holdfast_nodes{instance="a", status="silent"}', values: 2x90}
      - {series: 'holdfast_stale_answers_total{instance="a"}', values: 0+1x90}
      - {series: 'holdfast_abandoned_requests_total{instance="a", kind="report"}', values: 0+1x90}
      - {series: 'holdfast_rollouts{instance="a", state="halted"}', values: 1x90}
      - {series: 'holdfast_webhook_failures{instance="a", webhook="chat"}', values: 3x90}
      - {series: 'holdfast_refusals_total{instance="a", reason="internal"}', values: 0+1x90}
      - {series: 'holdfast_refusals_total{instance="a", reason="overloaded"}', values: 0+1x90}
      - {series: 'holdfast_refusals_total{instance="a", reason="too_many_failures"}', values: 0+1x90}
      - {series: 'holdfast_request_duration_seconds_bucket{instance="a", kind="report", le="2.048"}', values: 0+90x90}
      - {series: 'holdfast_request_duration_seconds_bucket{instance="a", kind="report", le="+Inf"}', values: 0+100x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="HoldfastAbandonedRequests"}', value: 1}
          - {labels: '{alertname="HoldfastDatabaseDown"}', value: 1}
          - {labels: '{alertname="HoldfastErrors"}', value: 1}
          - {labels: '{alertname="HoldfastFailedLogins"}', value: 1}
          - {labels: '{alertname="HoldfastManyFailedRuns"}', value: 1}
          - {labels: '{alertname="HoldfastManyMoves"}', value: 1}
          - {labels: '{alertname="HoldfastNeedlessRestarts"}', value: 1}
          - {labels: '{alertname="HoldfastNodesAstray"}', value: 1}
          - {labels: '{alertname="HoldfastNodesFailing"}', value: 1}
          - {labels: '{alertname="HoldfastNodesHeld"}', value: 1}
          - {labels: '{alertname="HoldfastNodesSilent"}', value: 1}
          - {labels: '{alertname="HoldfastOverloaded"}', value: 1}
          - {labels: '{alertname="HoldfastReplicaDown"}', value: 1}
          - {labels: '{alertname="HoldfastRolloutStopped"}', value: 1}
          - {labels: '{alertname="HoldfastSlow"}', value: 1}
          - {labels: '{alertname="HoldfastStaleAnswers"}', value: 1}
          - {labels: '{alertname="HoldfastWebhookFailing"}', value: 1}
