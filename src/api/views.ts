/** What the gateway answers. Each schema gives a type and the OpenAPI text. Clients import the types alone. */
import { z } from "zod";
import type { JsonObject } from "../evidence/canonical.js";
import type { Decision } from "../evidence/documents.js";
import type { ProposalContent } from "../evidence/governance-documents.js";
import type { Kind, Signed } from "../evidence/seal.js";
import { ERRORS, type ErrorCode } from "./errors.js";
import { executionStatus, intentState } from "./requests.js";

function object<T>(description: string): z.ZodCustom<T, T> {
  return z.custom<T>().meta({ type: "object", description });
}

export function signed<K extends Kind>(kind: K): z.ZodCustom<Signed<K>, Signed<K>> {
  return object(`A signed ${kind} document.`);
}

const time = z.iso.datetime();
const errorCode = z.enum(Object.keys(ERRORS) as [ErrorCode, ...ErrorCode[]]);
const waitingFor = z.enum(["APPROVAL", "TARGET"]);
const attention = z.enum(["UNKNOWN", "OVERDUE", "CONTRADICTED", "RECORD_MISSING"]);

export const errorBody = z.object({
  error: z.string(),
  code: errorCode,
  nextStep: z.string(),
  requestId: z.string().optional().describe("Finds this request in the gateway's log."),
  businessTransactionId: z.string().optional(),
  busyWith: z.string().optional().describe("For TARGET_BUSY: the earlier transaction, if the caller may read it."),
});
export type ErrorBody = z.infer<typeof errorBody>;

export const transactionAnswer = z.object({
  businessTransactionId: z.string(),
  executionStatus,
  state: intentState.optional(),
  waitingFor: waitingFor.optional(),
  providerReference: z.string().optional(),
  trustRecord: signed("trust-record").optional(),
  refusal: signed("refusal").optional(),
  resolution: signed("resolution").optional(),
  findings: z.array(signed("finding")).optional().describe("What was learnt later. The last one gives the status."),
  approval: z.object({ role: z.string(), count: z.int(), approvedBy: z.array(z.string()), expiresAt: time }).optional(),
  duplicateOf: z.string().optional(),
  contradicted: z.literal(true).optional().describe("The status was overturned, and nobody has acknowledged that yet."),
  erased: z.literal(true).optional(),
  stored: z
    .literal(false)
    .optional()
    .describe("The database was down. The gateway holds this answer until it is back."),
  error: z.string().optional(),
  code: errorCode.optional(),
  nextStep: z.string().optional(),
});
export type TransactionAnswer = z.infer<typeof transactionAnswer>;

const transactionSummary = z.object({
  businessTransactionId: z.string(),
  executionStatus,
  state: intentState.optional(),
  waitingFor: waitingFor.optional(),
  attention: attention.optional().describe("Why it is on the operators' list."),
  action: z.string(),
  target: z.string(),
  parameters: object<JsonObject>("Left out of lists when large.").optional(),
  submittedBy: z.string(),
  tenant: z.string().optional(),
  createdAt: time,
});
export type TransactionSummary = z.infer<typeof transactionSummary>;

export const transactionPage = z.object({
  transactions: z.array(transactionSummary),
  nextCursor: z.string().optional(),
});
export type TransactionPage = z.infer<typeof transactionPage>;

const transactionDetail = transactionSummary.extend({
  since: time.describe("When the status last changed."),
  reason: z.string().optional(),
  providerReference: z.string().optional(),
  decision: object<Decision>("What the policy saw and said.").optional(),
  connector: z.string().optional(),
  destination: object<JsonObject>("Where it was sent.").optional(),
  reference: z.string().optional().describe("The idempotency key that the target was given."),
  whereToLook: z.string().optional(),
  canProbe: z.boolean(),
  lastProbe: z.object({ at: time, status: z.string(), reason: z.string().optional() }).optional(),
  nextProbeAt: time.optional(),
  authorizationExpiresAt: time.optional().describe("It cannot be resolved NOT_EXECUTED before this."),
  erased: z.literal(true).optional(),
});
export type TransactionDetail = z.infer<typeof transactionDetail>;

export const attentionPage = z.object({ transactions: z.array(transactionDetail), nextCursor: z.string().optional() });
export type AttentionPage = z.infer<typeof attentionPage>;

export const timeline = transactionDetail.extend({
  documents: z.array(
    z.object({
      kind: z.string(),
      hash: z.string(),
      at: time,
      document: object<Signed>("Absent while it is withheld or waits for its signature.").optional(),
      absent: z.enum(["WITHHELD", "UNSIGNED"]).optional(),
    }),
  ),
});
export type Timeline = z.infer<typeof timeline>;

export const intentView = z.object({
  intent: signed("intent"),
  status: z.object({
    state: intentState,
    executionStatus,
    finalizationMode: z.enum(["INLINE", "REPAIRED", "RECONCILED"]).optional(),
    trustRecordId: z.string().optional(),
    releasedAt: time.optional(),
    finalizedAt: time.optional(),
    failureReason: z.string().optional(),
    resolution: z.enum(["EXECUTED", "NOT_EXECUTED"]).optional(),
    resolutionNote: z.string().optional(),
    resolvedBy: z.string().optional(),
    resolvedAt: time.optional(),
  }),
  resolution: signed("resolution").optional(),
});
export type IntentView = z.infer<typeof intentView>;

export const intentPage = z.object({ intents: z.array(intentView), nextCursor: z.string().optional() });
export type IntentPage = z.infer<typeof intentPage>;

export const finalizeAnswer = intentView.extend({
  outcome: z.enum(["FINALIZED", "ALREADY_FINALIZED"]),
  trustRecord: signed("trust-record"),
});
export type FinalizeAnswer = z.infer<typeof finalizeAnswer>;

export const resolveAnswer = intentView.extend({ outcome: z.enum(["RESOLVED", "ALREADY_RESOLVED"]) });
export type ResolveAnswer = z.infer<typeof resolveAnswer>;

export const probeAnswer = transactionAnswer.extend({
  probe: z.object({ status: z.string(), reason: z.string().optional() }),
});
export type ProbeAnswer = z.infer<typeof probeAnswer>;

export const approvalView = z.object({
  businessTransactionId: z.string(),
  origin: z.string(),
  request: signed("approval-request"),
  description: z.string().optional(),
  rule: z.object({ id: z.string(), when: z.string().optional(), reason: z.string().optional() }).optional(),
  approvedBy: z.array(z.string()),
  stale: z.literal(true).optional().describe("Its policy has changed, so approving it would only end the wait."),
  cannotSign: z.string().optional().describe("Why the reader may not give a verdict. Absent if they may."),
  earlier: z
    .array(transactionSummary)
    .optional()
    .describe("Others on this target, the latest 10 of each status. Not in lists."),
});
export type ApprovalView = z.infer<typeof approvalView>;

export const approvalPage = z.object({ approvals: z.array(approvalView), nextCursor: z.string().optional() });
export type ApprovalPage = z.infer<typeof approvalPage>;

export const dryRunAnswer = z.object({
  outcome: z.enum(["allow", "deny", "require-approval"]).describe("What the policy says."),
  rule: z.string().nullable(),
  policy: z.object({ name: z.string(), version: z.string() }),
  signals: object<JsonObject>("As the policy saw them."),
  approvers: z.object({ role: z.string(), count: z.int() }).optional(),
  code: errorCode.optional().describe("What would stop the request now: the policy, a pause, the guard or a limit."),
  reason: z.string().optional(),
});
export type DryRunAnswer = z.infer<typeof dryRunAnswer>;

const actionView = z.object({
  name: z.string(),
  description: z.string(),
  parameters: object<JsonObject>("JSON Schema."),
  target: object<JsonObject>("JSON Schema.").optional(),
  signals: object<Record<string, JsonObject>>("The JSON Schema of each signal that the caller claims."),
});
export type ActionView = z.infer<typeof actionView>;

export const identity = z.object({
  origin: z.string(),
  name: z.string(),
  human: z.boolean(),
  roles: z.array(z.string()),
  tenant: z.string().optional(),
  actions: z.array(actionView).describe("Those that this caller may invoke."),
});
export type Identity = z.infer<typeof identity>;

export const pauseView = z.object({
  pauses: z.array(
    z.object({ action: z.string().optional(), reason: z.string().optional(), by: z.string(), since: time }),
  ),
  restoredBackup: z.string().optional().describe("Why this node releases nothing, whatever the pauses say."),
});
export type PauseView = z.infer<typeof pauseView>;

export const connectorHealth = z.object({
  name: z.string(),
  type: z.string(),
  available: z.boolean(),
  unknownsInARow: z.int(),
  lastAnswerAt: time.optional(),
});
export type ConnectorHealth = z.infer<typeof connectorHealth>;

export const overview = pauseView.extend({
  now: time,
  outcomes: z.array(z.object({ hour: time, status: executionStatus, count: z.int() })),
  needsAttention: z.int().describe("Counted up to 1,000."),
  awaitingApproval: z.int().describe("Counted up to 1,000."),
  actions: z.array(z.string()),
  limits: z.array(
    z.object({
      policy: z.string(),
      id: z.string(),
      sum: z.string().optional(),
      per: z.string().optional(),
      window: z.string().optional(),
      usage: z
        .array(z.object({ per: z.string(), used: z.number(), max: z.number(), currency: z.string().optional() }))
        .describe("The fullest totals among those that recent transactions drew on."),
    }),
  ),
  connectors: z.array(connectorHealth).describe("As this node sees them."),
});
export type Overview = z.infer<typeof overview>;

export const changeView = z.object({
  proposalHash: z.string(),
  proposal: object<ProposalContent>("The change, who proposed it, and when."),
  current: object<object>("The definition or caller that it would replace.").optional(),
  approvedBy: z.array(z.string()),
  approvalsNeeded: z.int(),
});
export type ChangeView = z.infer<typeof changeView>;

export const changeAnswer = z.object({
  outcome: z.enum(["APPLIED", "UNCHANGED", "WAITING", "REJECTED", "SUPERSEDED"]),
  waiting: changeView.optional(),
});
export type ChangeAnswer = z.infer<typeof changeAnswer>;

export const keyView = z.object({
  keyId: z.string(),
  algorithm: z.literal("ed25519"),
  pem: z.string(),
  status: z.enum(["ACTIVE", "RETIRED", "REVOKED"]),
  tenant: z.string().optional(),
  createdAt: time,
});
export type KeyView = z.infer<typeof keyView>;
