import type { Background } from "./background.js";
import type { Breaker } from "./breaker.js";
import type { Commits } from "./commits.js";
import type { DatabaseTime } from "./database-time.js";
import type { Governance } from "./governance/history.js";
import type { EvidenceLog } from "./log.js";
import type { Notary } from "./notary.js";
import type { Connector, SignalSource, WebhookEndpoint } from "./ports/connector.js";
import type { Clock, Logger, NodeMemory, Random } from "./ports/runtime.js";
import type { Signer, VerifySignature } from "./ports/signer.js";
import type { Store } from "./ports/store.js";
import type { RestoreGuard } from "./restore-guard.js";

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
}
