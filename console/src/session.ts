/** Who is signed in, and all that their passkey does. */
import { bufferToBase64URLString, startAuthentication, startRegistration } from "@simplewebauthn/browser";
import { stringify } from "safe-stable-stringify";
import type { ApprovalView, ChangeAnswer, ChangeView, TransactionAnswer } from "../../src/api/views.js";
import type { ApprovalStatement, Verdict } from "../../src/evidence/documents.js";
import type { ChangeStatement } from "../../src/evidence/governance-documents.js";
import type { EnrolmentAnswer, InvitationView, SessionView } from "../../src/server/console/views.js";
import { type ApiError, apiEvents, get, post } from "./api";
import { createStore, type Live } from "./state";

export type SignedIn = Required<SessionView>;

export interface Choice {
  verdict: Verdict;
  reason?: string;
}

const PASSKEY_TROUBLE: Record<string, string> = {
  NotAllowedError: "The passkey request was cancelled or timed out, or this device has no passkey for this console.",
  InvalidStateError: "This device already has your passkey for this console. Sign in with it.",
};

export const session = createStore<Live<SessionView>>({});
apiEvents.addEventListener("signed-out", loadSession);

export async function loadSession(): Promise<void> {
  await get<SessionView>("/console/api/session").then(
    (data) => session.set({ data }),
    (error: ApiError) => session.set({ error }),
  );
}

/** For components that are only shown to someone who is signed in. */
export function useSignedIn(): SignedIn {
  return session.use().data as SignedIn;
}

export async function enrol(secret: string, { options }: InvitationView): Promise<EnrolmentAnswer> {
  const credential = await startRegistration({ optionsJSON: options }).catch(explain);
  const answer = await post<EnrolmentAnswer>("/console/api/enrol", { secret, credential });
  await loadSession();
  return answer;
}

export async function signIn({ site }: SessionView): Promise<void> {
  const { challenge } = await post<{ challenge: string }>("/console/api/challenge");
  const optionsJSON = { challenge, rpId: site.rpId, userVerification: "required" } as const;
  await post("/console/api/sign-in", { credential: await startAuthentication({ optionsJSON }).catch(explain) });
  await loadSession();
}

export async function signOut(): Promise<void> {
  await post("/console/api/sign-out");
  await loadSession();
}

/** The hashes are computed here from what the page shows, so a signature never covers anything else. */
export async function decideRequest(me: SignedIn, shown: ApprovalView, choice: Choice): Promise<TransactionAnswer> {
  const { transaction, decision, expiresAt } = shown.request;
  const { businessTransactionId } = transaction;
  const statement: ApprovalStatement = {
    origin: me.origin,
    businessTransactionId,
    businessTransactionHash: await hashOf(transaction),
    policyContentHash: decision.policyContentHash,
    signalsHash: await hashOf(decision.signals),
    repeatOf: decision.repeatOf,
    approver: me.person.name,
    ...choice,
    expiresAt,
  };
  return sendSigned(me, `/approvals/${businessTransactionId}`, "approval-statement", statement);
}

export async function decideChange(me: SignedIn, { proposal }: ChangeView, choice: Choice): Promise<ChangeAnswer> {
  const proposalHash = await hashOf(proposal);
  const statement: ChangeStatement = { origin: me.origin, proposalHash, approver: me.person.name, ...choice };
  return sendSigned(me, `/changes/${proposalHash}`, "change-statement", statement);
}

/** The challenge is `passkeyChallenge` of src/evidence/verdict.ts, which the gateway and the audit check. */
async function sendSigned<Answer>(
  { site, person }: SignedIn,
  path: string,
  kind: string,
  statement: Choice,
): Promise<Answer> {
  const { id, response } = await startAuthentication({
    optionsJSON: {
      challenge: bufferToBase64URLString(await digest(`counterfoil/${kind}/v1\n${await hashOf(statement)}`)),
      rpId: site.rpId,
      allowCredentials: person.credentialIds.map((each) => ({ id: each, type: "public-key" })),
      userVerification: "required",
    },
  }).catch(explain);
  const { authenticatorData, clientDataJSON, signature } = response;
  const proof = { type: "passkey", credentialId: id, authenticatorData, clientDataJSON, signature };
  return post(`${path}/${statement.verdict.toLowerCase()}`, { statement, proof });
}

/** JSON with its members in order is the canonical form. */
async function hashOf(value: object): Promise<string> {
  const bytes = new Uint8Array(await digest(stringify(value)));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function digest(text: string): Promise<ArrayBuffer> {
  return crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
}

function explain(error: Error): never {
  throw new Error(PASSKEY_TROUBLE[error.name] ?? error.message);
}
