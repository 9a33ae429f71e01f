# Moving a HubSpot deal to another stage. Tested against a stand-in, not against HubSpot itself.
# Set HUBSPOT_TOKEN and HUBSPOT_APP_ID (the private app's), then run: counterfoil serve
origin: deals.example.com # names this deployment in its evidence; never changes
listen: 127.0.0.1:7800
database: data/counterfoil.db
signer: { type: local, dir: data/keys }

connectors:
  hubspot:
    type: rest
    baseUrl: ${HUBSPOT_BASE_URL:-https://api.hubapi.com}
    headers:
      Authorization: Bearer ${HUBSPOT_TOKEN}

    request:
      method: PATCH
      path: /crm/v3/objects/deals/{{ target }}
      json:
        properties: { dealstage: "{{ parameters.stage }}" }

    # The first rule that applies decides. Any answer that none lists is UNKNOWN.
    answers:
      - status: 200
        when: has(body.properties.dealstage) && body.properties.dealstage != parameters.stage
        outcome: UNKNOWN
        reason: '"HubSpot answered with another stage."'
      - { status: 200, when: body.id == target, outcome: EXECUTED, providerReference: body.id }
      - { status: [400, 401, 403, 404, 429, 477], outcome: FAILED, reason: body.message }
      # The deal is locked. HubSpot does not promise that nothing was applied, so the gateway looks once more.
      - { status: 423, outcome: FAILED, reason: body.message, watchFor: 1s }

    # The present value proves nothing, since anyone may have set it. An entry in its history does.
    # Check the entry's member names against your own account before you rely on this.
    probe:
      request:
        path: /crm/v3/objects/deals/{{ target }}
        query: { properties: dealstage, propertiesWithHistory: dealstage }
      find:
        in: body.propertiesWithHistory.dealstage
        where: >-
          item.value == parameters.stage && item.sourceId == "${HUBSPOT_APP_ID}"
          && timestamp(item.timestamp) >= timestamp(releasedAt)
      answers:
        - { status: 200, when: body.id == target, outcome: EXECUTED, providerReference: body.id }

    whereToLook: In HubSpot, open the deal {{ target }} and look in its stage's history for {{ parameters.stage }}.

actions:
  hubspot:move-deal:
    description: Move a deal to another stage. The target is the deal's id.
    connector: hubspot
    policy: policy.yaml
    target: { type: string, pattern: "^[1-9][0-9]*$" }
    parameters:
      type: object
      required: [stage]
      properties:
        stage: { type: string, minLength: 1, description: "The stage's internal name, such as contractsent" }
    duplicates: { window: 24h, match: [stage] } # a move to another stage is no twin
