import type { Governance } from "./governance/history.js";
import type { Breaker } from "./path/breaker.js";
import type { Connector, SignalSource, WebhookEndpoint } from "./ports/connector.js";
import type { Clock, Logger, NodeMemory, Random } from "./ports/runtime.js";
import type { Signer, VerifySignature } from "./ports/signer.js";
import type { Store } from "./ports/store.js";
import type { EvidenceLog } from "./publishing/log.js";
import type { RestoreGuard } from "./repair/restore-guard.js";
import type { Background } from "./timing/background.js";
import type { DatabaseTime } from "./timing/database-time.js";
import type { Pacer } from "./timing/pacer.js";
import type { Commits } from "./transactions/commits.js";
import type { Notary } from "./transactions/notary.js";

/** All that a gateway is given. */
export interface Ports {
  origin: string;
  publicUrl: string;
  authorizationTtlMs: number;
  store: Store;
  signer: Signer;
  tenantSigners: Map<string, Signer>;
  verifySignature: VerifySignature;
  connectors: Map<string, Connector>;
  sources: Map<string, SignalSource>;
  webhooks: WebhookEndpoint[];
  memory: NodeMemory;
  clock: Clock;
  random: Random;
  logger: Logger;
}

/** The ports, and the few things that one node keeps in memory. */
export interface Context extends Ports {
  time: DatabaseTime;
  governance: Governance;
  notary: Notary;
  commits: Commits;
  log: EvidenceLog;
  restoreGuard: RestoreGuard;
  breakers: Map<string, Breaker>;
  background: Background;
  pacer: Pacer;
}
