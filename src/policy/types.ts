import type { JsonObject } from "../evidence/canonical.js";
import type { Submitter } from "../evidence/documents.js";
import type { ActionDefinition } from "../evidence/governance-documents.js";

/** All that an expression can see, and whether the request says that it repeats another. */
export interface PolicyInput {
  target: string;
  parameters: JsonObject;
  signals: JsonObject;
  caller: Submitter;
  now: number;
  repeatOf?: string;
}

export type Ruling =
  | { outcome: "allow"; rule: string }
  /** `rule` is null when none matched. A rule that throws denies, under its own id. */
  | { outcome: "deny"; rule: string | null; reason: string }
  | { outcome: "require-approval"; rule: string; role: string; count: number; expiresInMs: number };

export interface Limit {
  id: string;
  /** Names what is added up: a hash of the policy's name and the limit's id, `per` and `sum`. */
  quantity: string;
  /** The quantity and then the window, as each charge stores it. */
  meter: string;
  /** Null for a limit that never forgets. */
  windowMs: number | null;
  /** The limit's `per` is the target and nothing else. */
  perTarget: boolean;
  /** Whose total this request adds to, and how much. Throws unless the amount is a safe integer of zero or more. */
  measure(input: PolicyInput): { per: string; amount: number };
  /** Throws unless it is a number. */
  max(input: PolicyInput): number;
}

export interface Action {
  name: string;
  definition: ActionDefinition;
  policyContentHash: string;
  limits: Limit[];
  /** A sentence that names the member at fault, or undefined. A caller cannot supply a fetched signal. */
  requestFault(request: { target: string; parameters: JsonObject; signals: JsonObject }): string | undefined;
  /** The same for one signal's value, as a source gave it. */
  signalFault(name: string, value: unknown): string | undefined;
  /** Never throws. */
  decide(input: PolicyInput): Ruling;
}
