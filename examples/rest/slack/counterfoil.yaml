# Posting Slack messages. Tested against a stand-in, not against Slack itself.
# Set SLACK_BOT_TOKEN and SLACK_BOT_ID (B…, from auth.test), then run: counterfoil serve
# The token needs chat:write and, for the probe, the history scope of each kind of channel.
origin: messages.example.com # names this deployment in its evidence; never changes
listen: 127.0.0.1:7800
database: data/counterfoil.db
signer: { type: local, dir: data/keys }

connectors:
  slack:
    type: rest
    baseUrl: ${SLACK_BASE_URL:-https://slack.com}
    headers:
      Authorization: Bearer ${SLACK_BOT_TOKEN}

    request:
      method: POST
      path: /api/chat.postMessage
      headers:
        Content-Type: application/json; charset=utf-8
      json:
        channel: "{{ target }}"
        text: "{{ parameters.text }}"
        metadata: # Slack has no idempotency key; the probe finds the message by this
          event_type: counterfoil_release
          event_payload: { reference: "{{ reference }}" }

    # The first rule that applies decides. Any answer that none lists is UNKNOWN.
    answers:
      - { status: 200, when: body.ok == true && body.channel == target, outcome: EXECUTED, providerReference: body.ts }
      # Errors come with HTTP 200. After internal_error or fatal_error, the message may have been posted.
      - status: 200
        when: >-
          body.ok == false && (
            body.error in [
              "channel_not_found", "not_in_channel", "is_archived", "no_text", "invalid_blocks", "invalid_arguments",
              "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope",
              "no_permission", "metadata_too_large", "ratelimited", "rate_limited"
            ] || body.error.startsWith("restricted_action") || body.error.startsWith("invalid_metadata_")
          )
        outcome: FAILED
        reason: body.error
      - { status: 200, outcome: UNKNOWN, reason: body.error }
      - { status: 429, outcome: FAILED, reason: '"ratelimited"' }

    probe:
      request:
        path: /api/conversations.history
        query:
          channel: "{{ target }}"
          oldest: "{{ releasedAt - 300 }}" # five minutes earlier, in case the clocks differ
          include_all_metadata: true
      find:
        in: body.messages
        # Others can read the metadata and copy it, so the author counts too.
        where: item.metadata.event_payload.reference == reference && item.bot_id == "${SLACK_BOT_ID}"
      nextPage:
        when: body.response_metadata.next_cursor != ""
        query: { cursor: "{{ body.response_metadata.next_cursor }}" }
      answers:
        - { status: 200, outcome: EXECUTED, providerReference: item.ts }

    whereToLook: In Slack, look in the channel {{ target }} for the bot's message. Its metadata holds {{ reference }}.

actions:
  slack:post:
    description: Post a message. The target is the channel's id.
    connector: slack
    policy: policy.yaml
    target: { type: string, pattern: "^[CDG][A-Z0-9]+$" }
    parameters:
      type: object
      required: [text]
      properties:
        text: { type: string, minLength: 1, maxLength: 4000 }
    duplicates: off # many messages go to one channel
