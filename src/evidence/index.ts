/** `counterfoil/verify`: checks evidence offline, with public keys alone. */
export { canonical, hashOf, type Json, type JsonObject } from "./canonical.js";
export { type Checkpoint, parseCheckpoint, verifyCheckpoint } from "./checkpoint.js";
export type * from "./documents.js";
export type { ExportLine } from "./export-line.js";
export { EvidenceError } from "./format.js";
export type * from "./governance-documents.js";
export { JsonError, MAX_DOCUMENT_NESTING, parseStrictJson } from "./json.js";
export type { GivenKey, Keys } from "./keys.js";
export { leafBytes, leafHash, type Tree, verifyConsistency, verifyInclusion } from "./merkle.js";
export type { Receipt } from "./receipt.js";
export type { Intent, Kind, Signature, Signed, TrustRecord } from "./seal.js";
export { approvalStatement, proofFault, signVerdict } from "./verdict.js";
export { type Verification, verifyDocument, verifyExecutionIntentOffline, verifyJson } from "./verify.js";
