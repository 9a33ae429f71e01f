/** `counterfoil/client`: the SDK. */
export type {
  ActionView,
  ApprovalPage,
  ApprovalView,
  AttentionPage,
  ChangeAnswer,
  ChangeView,
  DryRunAnswer,
  FinalizeAnswer,
  Identity,
  IntentPage,
  IntentView,
  KeyView,
  Overview,
  PauseView,
  ResolveAnswer,
  Timeline,
  TransactionDetail,
  TransactionPage,
  TransactionSummary,
} from "../api/views.js";
export type { Receipt } from "../evidence/receipt.js";
export type { Intent, TrustRecord } from "../evidence/seal.js";
export * from "./client.js";
export type { ClientOptions } from "./connection.js";
export {
  AuthenticationError,
  AuthorizationError,
  type ClientErrorCode,
  ConflictError,
  CounterfoilError,
  InternalServerError,
  NetworkError,
  NotFoundError,
  OutcomeUnknownError,
  RateLimitError,
  ValidationError,
} from "./errors.js";
export { type ExecutionStatus, isSettled, type Outcome } from "./outcome.js";
export { type AgentTool, agentTools, toolTransactionId } from "./tools/agent.js";
export type { ToolResult } from "./tools/calls.js";
