# For Prometheus's `rule_files`. The scrape job must be named `holdfast`.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        expr: absent(up{job="holdfast"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers. Compilers use their last answers for up to a day, and new nodes fail.

      - alert: HoldfastReplicaDown
        expr: up{job="holdfast"} == 0 and on () count(up{job="holdfast"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Others do."

      - alert: HoldfastDatabaseDown
        expr: holdfast_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read or write Postgres; its log says why. Do not restart it: its last answers are in memory."

      - alert: HoldfastStaleAnswers
        expr: sum by (instance) (increase(holdfast_stale_answers_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps serving stale answers. Check its way to Postgres."

      - alert: HoldfastAbandonedRequests
        expr: sum by (instance) (rate(holdfast_abandoned_requests_total{kind=~"classify|report"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Compilers give up on {{ $labels.instance }} before it answers. Check its load and their time-outs."

      - alert: HoldfastErrors
        expr: increase(holdfast_refusals_total{reason="internal"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answered with status 500. Its log has the cause."

      - alert: HoldfastOverloaded
        expr: rate(holdfast_refusals_total{reason="overloaded"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses requests past its limits. Raise them, or add a replica."

      - alert: HoldfastSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(holdfast_request_duration_seconds_bucket{kind=~"classify|report"}[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over a second for 1% of classifications. Check Postgres and `pool_size`."

      - alert: HoldfastFailedLogins
        expr: increase(holdfast_refusals_total{reason="too_many_failures"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Someone keeps sending wrong tokens to {{ $labels.instance }}. Its log has the address."

      - alert: HoldfastNodesHeld
        expr: max(holdfast_held_nodes) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Rules loop for {{ $value }} nodes. List them with `holdfast nodes --source hold`."

      - alert: HoldfastNodesFailing
        expr: max(holdfast_warned_nodes{warning="failing"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The last run of {{ $value }} nodes failed. `holdfast status` shows where."

      - alert: HoldfastManyFailedRuns
        expr: |
          sum(increase(holdfast_runs_total{outcome=~"failed|compile_failed"}[30m])) > 3
          and sum(rate(holdfast_runs_total{outcome=~"failed|compile_failed"}[30m]))
            > 0.1 * sum(rate(holdfast_runs_total{outcome=~"ok|failed|compile_failed"}[30m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over a tenth of all runs fail. `holdfast events --kind node.failing` shows after which change.

      - alert: HoldfastRolloutStopped
        expr: max by (state) (holdfast_rollouts{state=~"halted|rolled_back"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} roll-outs have the state {{ $labels.state }}, and wait for a person. See `holdfast rollout status`."

      - alert: HoldfastWebhookFailing
        expr: max by (webhook) (holdfast_webhook_failures) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook {{ $labels.webhook }} cannot deliver. `holdfast webhook list` says why."

      - alert: HoldfastNodesAstray
        expr: max by (warning) (holdfast_warned_nodes{warning=~"flipping|strayed|undeployed"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes have the warning {{ $labels.warning }}. `holdfast why NAME` names the cause."

      - alert: HoldfastNeedlessRestarts
        expr: sum(increase(holdfast_needless_restarts_total[1h])) > 10
        labels: {severity: info}
        annotations:
          summary: Agents restart with no change behind it. Run `holdfast doctor` on each compiler.

      - alert: HoldfastNodesSilent
        expr: max(holdfast_nodes{status="silent"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} nodes have not been seen for a day. List them with `holdfast nodes --status silent`."

      - alert: HoldfastManyMoves
        expr: sum(increase(holdfast_moves_total[30m])) > 100
        labels: {severity: info}
        annotations:
          summary: Many nodes changed environment. `holdfast events --kind node.moved` shows why.
