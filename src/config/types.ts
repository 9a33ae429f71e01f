import type { ConnectorSettings, SourceSettings, WebhookSettings } from "../connectors/settings.js";
import type { Definition } from "../evidence/governance-documents.js";
import type { SignerSettings } from "../signers/settings.js";

/** A configuration file once read: paths absolute, durations in milliseconds, defaults filled in. */
export interface Config {
  file: string;
  origin: string;
  listen: { host: string; port: number };
  publicUrl?: string;
  stateDir: string;
  database: { type: "sqlite"; path: string } | { type: "postgres"; url: string };
  signer: SignerSettings;
  tenants: Record<string, { signer?: SignerSettings }>;
  authorizationTtlMs: number;
  connectors: Record<string, ConnectorSettings>;
  sources: Record<string, SourceSettings>;
  webhooks: WebhookSettings[];
  logLevel: "debug" | "info" | "warn" | "error";
  server: ServerSettings;
  definition: Definition;
}

export interface ServerSettings {
  /** Requests to act that one node works on at once. */
  maxInFlight: number;
  /** How long a client may take to send its whole request. */
  requestTimeoutMs: number;
  /** For each caller, on each node. `callers` overrides it by name. */
  rateLimit?: { perSecond?: number; burst?: number; callers: Record<string, { perSecond: number; burst?: number }> };
  /** Paths of PEM files. */
  tls?: { cert: string; key: string };
  /** Addresses or CIDR ranges whose X-Forwarded-* headers are believed. */
  trustedProxies: string[];
}
