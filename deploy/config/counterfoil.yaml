origin: refunds.example.com # Choose yours before the first start: it never changes.
listen: 0.0.0.0:7800
publicUrl: http://localhost:7801
database: ${DATABASE_URL}
stateDir: /var/lib/counterfoil/state
signer: { type: local, dir: /var/lib/counterfoil/keys }
connectors:
  shop: { type: http, url: "${SHOP_URL}/release", probeUrl: "${SHOP_URL}/probe" }
actions:
  shop:refund:
    description: Refund part or all of an order. The target is the order id.
    connector: shop
    policy: refund.yaml
    parameters:
      type: object
      required: [amount]
      properties:
        amount: { type: integer, minimum: 1, description: In minor units }
