/** Authenticators speak COSE, and the evidence holds SPKI PEM. JWK is the way between them. */
import { createPublicKey } from "node:crypto";
import { isoCBOR } from "@simplewebauthn/server/helpers";
import { publicPemOf } from "../../evidence/keys.js";

type CoseKey = Map<number, number | Uint8Array>;

const KEY_TYPE = 1;
const ALGORITHM = 3;
const CURVE = -1;

/** The three that the offline audit verifies: ES256, EdDSA and RS256. The numbers are COSE's labels. */
const FORMS = [
  { algorithm: -7, keyType: 2, curve: 1, jwk: { kty: "EC", crv: "P-256" }, members: { x: -2, y: -3 } },
  { algorithm: -8, keyType: 1, curve: 6, jwk: { kty: "OKP", crv: "Ed25519" }, members: { x: -2 } },
  { algorithm: -257, keyType: 3, jwk: { kty: "RSA" }, members: { n: -1, e: -2 } },
];

export const ALGORITHMS = FORMS.map(({ algorithm }) => algorithm);

export function pemFromCose(bytes: Uint8Array<ArrayBuffer>): string {
  const key = isoCBOR.decodeFirst<CoseKey>(bytes);
  const form = FORMS.find(({ algorithm }) => algorithm === key.get(ALGORITHM));
  if (!form) throw new Error("its key is not ES256, EdDSA or RS256");
  const members = Object.entries(form.members).map(([name, label]) => [
    name,
    Buffer.from(key.get(label) as Uint8Array).toString("base64url"),
  ]);
  const publicKey = createPublicKey({ format: "jwk", key: { ...form.jwk, ...Object.fromEntries(members) } });
  return publicPemOf(publicKey);
}

export function coseFromPem(pem: string): Uint8Array<ArrayBuffer> {
  const jwk = createPublicKey(pem).export({ format: "jwk" });
  const form = FORMS.find((each) => each.jwk.kty === jwk.kty) as (typeof FORMS)[number];
  const key: CoseKey = new Map([
    [KEY_TYPE, form.keyType],
    [ALGORITHM, form.algorithm],
  ]);
  if (form.curve) key.set(CURVE, form.curve);
  for (const [name, label] of Object.entries(form.members)) {
    key.set(label, new Uint8Array(Buffer.from(jwk[name as keyof typeof jwk] as string, "base64url")));
  }
  return isoCBOR.encode(key);
}
