name: github-merge
version: 1.0.0
rules: # the first match wins; no match denies
  - { id: docs, when: target.startsWith("example/docs/"), outcome: allow }
  - id: needs-maintainer
    when: target.startsWith("example/")
    outcome: require-approval
    approvers: { role: maintainer, count: 1 }
    expires: 24h
limits:
  - { id: hourly, per: caller.id, max: 20, window: 1h }
