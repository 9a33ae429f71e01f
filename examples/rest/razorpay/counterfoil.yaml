# Razorpay refunds. Tested against a stand-in, not against Razorpay itself.
# Set RAZORPAY_KEY_ID and RAZORPAY_KEY_SECRET, then run: counterfoil serve
origin: refunds.example.com # names this deployment in its evidence; never changes
listen: 127.0.0.1:7800
database: data/counterfoil.db
signer: { type: local, dir: data/keys }

connectors:
  razorpay:
    type: rest
    baseUrl: ${RAZORPAY_BASE_URL:-https://api.razorpay.com}
    basicAuth:
      username: ${RAZORPAY_KEY_ID}
      password: ${RAZORPAY_KEY_SECRET}

    request:
      method: POST
      path: /v1/payments/{{ target }}/refund
      headers:
        X-Refund-Idempotency: "{{ reference }}"
      json:
        amount: "{{ parameters.amount }}"
        receipt: "{{ reference }}" # unlike the header, this stays on the refund, where the probe finds it

    # The first rule that applies decides. Any answer that none lists is UNKNOWN.
    answers:
      - status: 200
        when: body.payment_id != target || body.amount != parameters.amount
        outcome: UNKNOWN
        reason: '"Razorpay answered about another payment or amount."'
      - { status: 200, when: body.status == "processed", outcome: EXECUTED, providerReference: body.id }
      - { status: 200, when: body.status == "pending", outcome: PENDING, providerReference: body.id }
      - { status: 200, when: body.status == "failed", outcome: FAILED, providerReference: body.id }
      # Only the description tells a refusal from "Duplicate receipt", where a refund does exist.
      - status: 400
        when: >-
          [
            "is not a valid id", "id provided does not exist", "greater than amount captured",
            "amount must be at", "has been fully refunded", "not required and should not be sent",
            "idempotency key must", "status should be captured", "does not have enough balance",
            "provided is invalid"
          ].exists(phrase, body.error.description.contains(phrase))
        outcome: FAILED
        reason: body.error.description
      - { status: 401, when: has(body.error), outcome: FAILED, reason: body.error.description }
      # Razorpay does not promise that nothing ran, so the gateway looks once more.
      - { status: 429, outcome: FAILED, reason: '"Rate limited"', watchFor: 1s }

    probe:
      request:
        path: /v1/payments/{{ target }}/refunds
        query: { count: 100 }
      find:
        in: body.items
        where: item.receipt == reference
      nextPage: # there is no "has more" flag, so a short page is the last
        when: size(body.items) == 100
        query: { skip: "{{ page * 100 }}" }
      answers:
        - status: 200
          when: item.payment_id != target || item.amount != parameters.amount
          outcome: UNKNOWN
          reason: '"The refund with this receipt is for another payment or amount."'
        - { status: 200, when: item.status == "processed", outcome: EXECUTED, providerReference: item.id }
        - { status: 200, when: item.status == "pending", outcome: PENDING, providerReference: item.id }
        - { status: 200, when: item.status == "failed", outcome: FAILED, providerReference: item.id }

    whereToLook: In Razorpay's Dashboard, look among the refunds of {{ target }} for the receipt {{ reference }}.

actions:
  razorpay:refund:
    description: Refund part or all of a captured payment. The target is the payment id.
    connector: razorpay
    policy: policy.yaml
    target: { type: string, pattern: "^pay_[A-Za-z0-9]+$" }
    parameters:
      type: object
      required: [amount]
      properties:
        amount: { type: integer, minimum: 100, description: In paise }
