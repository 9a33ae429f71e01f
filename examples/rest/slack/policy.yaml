name: slack-post
version: 1.0.0
rules: # the first match wins; no match denies
  - id: notifies-everyone # <!channel>, <!here> and the like
    when: parameters.text.contains("<!")
    outcome: require-approval
    approvers: { role: manager, count: 1 }
    expires: 1h
  - { id: routine, outcome: allow }
limits:
  - { id: hourly, per: target, max: 60, window: 1h }
