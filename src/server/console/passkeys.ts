/** The two WebAuthn ceremonies. This file is loaded on first use, so that a node starts without its library. */
import { hash } from "node:crypto";
import {
  type AuthenticationResponseJSON,
  generateRegistrationOptions,
  type PublicKeyCredentialCreationOptionsJSON,
  type RegistrationResponseJSON,
  verifyAuthenticationResponse,
  verifyRegistrationResponse,
} from "@simplewebauthn/server";
import { decodeClientDataJSON } from "@simplewebauthn/server/helpers";
import { GatewayError, messageOf } from "../../api/errors.js";
import { quoted } from "../../evidence/format.js";
import type { Passkey } from "../../evidence/governance-documents.js";
import type { Gateway } from "../../gateway/gateway.js";
import { ALGORITHMS, coseFromPem, pemFromCose } from "./cose.js";
import type { Invitation } from "./enrolment.js";
import { siteOf } from "./site.js";

export function creationOptions(
  gateway: Gateway,
  { person, challenge }: Invitation,
): Promise<PublicKeyCredentialCreationOptionsJSON> {
  return generateRegistrationOptions({
    rpName: `Counterfoil (${gateway.origin})`,
    rpID: siteOf(gateway).rpId,
    userName: person.name,
    userDisplayName: `${person.name} at ${gateway.origin}`,
    userID: new Uint8Array(hash("sha256", `${gateway.origin}\n${person.name}`, "buffer")),
    challenge: new Uint8Array(Buffer.from(challenge, "base64url")),
    excludeCredentials: person.passkeys.map(({ credentialId }) => ({ id: credentialId })),
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
    supportedAlgorithmIDs: ALGORITHMS,
  });
}

export async function checkNewPasskey(gateway: Gateway, challenge: string, credential: object): Promise<Passkey> {
  const { origin, rpId } = siteOf(gateway);
  try {
    const { registrationInfo } = await verifyRegistrationResponse({
      response: credential as RegistrationResponseJSON,
      expectedChallenge: challenge,
      expectedOrigin: origin,
      expectedRPID: rpId,
      requireUserVerification: true,
      supportedAlgorithmIDs: ALGORITHMS,
    });
    if (!registrationInfo) throw new Error("its attestation does not verify");
    const { id, publicKey } = registrationInfo.credential;
    // Or one person could shadow another's passkey, and so lock them out.
    if (holderOf(gateway, id)) throw new Error("it is enrolled already");
    return { credentialId: id, publicKey: pemFromCose(publicKey), rpId, origin };
  } catch (error) {
    throw new GatewayError("INVALID_REQUEST", `The passkey was not accepted: ${quoted(messageOf(error))}.`);
  }
}

/** Says who signed which challenge. Whether that challenge is ours, recent and unused is for the caller to check. */
export async function checkSignIn(
  gateway: Gateway,
  credential: object,
): Promise<{ name: string; credentialId: string; challenge: string }> {
  const response = credential as AuthenticationResponseJSON;
  await gateway.refresh();
  const holder = holderOf(gateway, response.id);
  if (!holder) {
    throw new GatewayError("UNAUTHENTICATED", "This passkey is not enrolled here, was revoked, or waits for an admin.");
  }
  const { origin, rpId } = siteOf(gateway);
  try {
    const challenge = String(decodeClientDataJSON(response.response.clientDataJSON).challenge);
    const { verified } = await verifyAuthenticationResponse({
      response,
      expectedChallenge: challenge,
      expectedOrigin: origin,
      expectedRPID: rpId,
      requireUserVerification: true,
      // Synced passkeys keep no counter.
      credential: { id: response.id, publicKey: coseFromPem(holder.passkey.publicKey), counter: 0 },
    });
    if (!verified) throw new Error("its signature does not verify");
    return { name: holder.name, credentialId: response.id, challenge };
  } catch (error) {
    throw new GatewayError("UNAUTHENTICATED", `The passkey was not accepted: ${quoted(messageOf(error))}.`);
  }
}

function holderOf(gateway: Gateway, credentialId: string): { name: string; passkey: Passkey } | undefined {
  return gateway.callers
    .list()
    .flatMap(({ name, passkeys }) => passkeys.map((passkey) => ({ name, passkey })))
    .find(({ passkey }) => passkey.credentialId === credentialId);
}
