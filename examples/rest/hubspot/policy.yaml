name: hubspot-move-deal
version: 1.0.0
rules: # the first match wins; no match denies
  - id: closing
    when: parameters.stage in ["closedwon", "closedlost"]
    outcome: require-approval
    approvers: { role: sales-manager, count: 1 }
    expires: 24h
  - { id: routine, outcome: allow }
limits:
  - { id: daily, per: caller.id, max: 200, window: 24h }
