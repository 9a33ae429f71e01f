name: razorpay-refund
version: 1.0.0
rules: # the first match wins; no match denies
  - {
      id: too-large,
      when: parameters.amount > 5000000,
      outcome: deny,
      reason: "Finance handles refunds above ₹50,000.",
    }
  - { id: routine, when: parameters.amount <= 100000, outcome: allow }
  - { id: needs-manager, outcome: require-approval, approvers: { role: manager, count: 1 }, expires: 24h }
limits:
  - { id: daily, per: caller.id, sum: parameters.amount, max: 20000000, window: 24h }
