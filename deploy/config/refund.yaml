name: refund
version: 1.0.0
rules:
  - { id: routine, when: parameters.amount <= 100000, outcome: allow }
  - { id: needs-manager, outcome: require-approval, approvers: { role: manager, count: 1 }, expires: 24h }
