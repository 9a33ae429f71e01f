import type { Connector } from "../gateway/ports/connector.js";
import { connectorFor, type Dialect } from "./dialect.js";
import { httpDialect } from "./http.js";
import { paytmDialect } from "./paytm.js";
import { restDialect } from "./rest/index.js";
import type { ConnectorSettings } from "./settings.js";
import { stripeDialect } from "./stripe.js";
import type { Transport } from "./transport.js";

export { createSource } from "./source.js";
export type { Exchange, HttpRequest, HttpResponse, SendOptions, Transport } from "./transport.js";
export { createTransport } from "./transport.js";
export { createWebhookEndpoint } from "./webhook.js";

function dialectOf(settings: ConnectorSettings): Dialect {
  switch (settings.type) {
    case "http":
      return httpDialect(settings);
    case "stripe":
      return stripeDialect(settings);
    case "paytm":
      return paytmDialect(settings);
    case "rest":
      return restDialect(settings);
  }
}

export function createConnector(settings: ConnectorSettings, transport: Transport): Connector {
  return connectorFor(dialectOf(settings), settings, transport);
}
