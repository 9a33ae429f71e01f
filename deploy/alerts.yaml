# Example Prometheus rules. They expect each node to be scraped, under the job "counterfoil".
groups:
  - name: counterfoil
    rules:
      - alert: CounterfoilNodeDown
        expr: up{job="counterfoil"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A node does not answer.
      - alert: CounterfoilDatabaseDown
        expr: counterfoil_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A node cannot reach its database, and releases nothing.
      - alert: CounterfoilAnswersHeld
        expr: counterfoil_held_writes > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A node holds answers that are not stored. Keep it running, and bring the database back.
      - alert: CounterfoilRestoredBackup
        expr: counterfoil_restored_backup == 1
        labels: { severity: critical }
        annotations:
          summary: The database has lost history. Nothing is released until an operator runs `counterfoil restored`.
      - alert: CounterfoilCannotRelease
        expr: sum by (outcome) (rate(counterfoil_requests_total{outcome=~"SIGNING_UNAVAILABLE|EXECUTION_INTENT_UNAVAILABLE|SIGNAL_UNAVAILABLE"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Requests are refused with {{ $labels.outcome }}. Check the signer, the database's disk and the sources.
      - alert: CounterfoilConnectorDown
        expr: min by (connector) (counterfoil_connector_available) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The breaker of {{ $labels.connector }} is open.
      - alert: CounterfoilNeedsAttention
        expr: max(counterfoil_needs_attention) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Transactions need an operator. Run `counterfoil intents list`.
      - alert: CounterfoilOverloaded
        expr: rate(counterfoil_requests_total{outcome="OVERLOADED"}[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A node refuses work. Add nodes, or look for a slow target.
      - alert: CounterfoilLeftPaused
        expr: max(counterfoil_pauses) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Releases have been paused for an hour.
      - alert: CounterfoilWebhooksStuck
        expr: max(min_over_time(counterfoil_webhooks_waiting[30m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Webhooks have been waiting for half an hour.
