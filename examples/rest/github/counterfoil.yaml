# Merging GitHub pull requests. Tested against a stand-in, not against GitHub itself.
# Set GITHUB_TOKEN, and GITHUB_LOGIN to the account that owns the token, then run: counterfoil serve
# Use that account for nothing else: the probe takes any merge by it for the gateway's own.
origin: merges.example.com # names this deployment in its evidence; never changes
listen: 127.0.0.1:7800
database: data/counterfoil.db
signer: { type: local, dir: data/keys }

connectors:
  github:
    type: rest
    baseUrl: ${GITHUB_BASE_URL:-https://api.github.com}
    headers:
      Authorization: Bearer ${GITHUB_TOKEN}
      Accept: application/vnd.github+json
      X-GitHub-Api-Version: "2022-11-28"

    request:
      method: PUT
      # A value fills one segment, so the target OWNER/REPO/NUMBER is taken apart.
      path: /repos/{{ target.split("/")[0] }}/{{ target.split("/")[1] }}/pulls/{{ target.split("/")[2] }}/merge
      json:
        sha: "{{ parameters.sha }}" # GitHub refuses the merge if the head has moved since the decision
        merge_method: "{{ parameters.?method }}" # left out when the caller gives none

    # The first rule that applies decides. Any answer that none lists is UNKNOWN.
    answers:
      - { status: 200, when: body.merged == true && has(body.sha), outcome: EXECUTED, providerReference: body.sha }
      - status: 405
        when: body.message.lowerAscii().contains("in progress") || body.message.lowerAscii().contains("already")
        outcome: UNKNOWN
        reason: body.message
      - { status: [401, 403, 404, 405, 409, 422], when: has(body.message), outcome: FAILED, reason: body.message }

    probe:
      request:
        path: /repos/{{ target.split("/")[0] }}/{{ target.split("/")[1] }}/pulls/{{ target.split("/")[2] }}
      answers:
        - { status: 200, when: body.merged == false, outcome: NOT_SEEN }
        - status: 200
          when: body.merged == true && body.head.sha == parameters.sha && body.merged_by.login == "${GITHUB_LOGIN}"
          outcome: EXECUTED
          providerReference: body.merge_commit_sha

    whereToLook: On GitHub, open the pull request {{ target }} and see whether, and by whom, {{ parameters.sha }} was merged.

actions:
  github:merge:
    description: Merge a pull request. The target is OWNER/REPO/NUMBER.
    connector: github
    policy: policy.yaml
    target: { type: string, pattern: "^[A-Za-z0-9-]+/[A-Za-z0-9._-]+/[1-9][0-9]*$" }
    parameters:
      type: object
      required: [sha]
      properties:
        sha: { type: string, pattern: "^[0-9a-f]{40}$", description: The head commit that was reviewed }
        method: { type: string, enum: [merge, squash, rebase] }
