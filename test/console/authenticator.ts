import { generateKeyPairSync, hash, randomBytes, sign } from "node:crypto";
import { isoCBOR } from "@simplewebauthn/server/helpers";

const PRESENT = 0x01;
const VERIFIED = 0x04;
const HAS_CREDENTIAL = 0x40;

const bytes = (text) => new Uint8Array(Buffer.from(text, "base64url"));
const encode = (data) => Buffer.from(data).toString("base64url");

/** How each key is made, and its COSE form as RFC 9053 and RFC 8230 give it. */
export const KEY_TYPES = {
  ES256: ["ec", { namedCurve: "P-256" }, ({ x, y }) => ({ 1: 2, 3: -7, "-1": 1, "-2": bytes(x), "-3": bytes(y) })],
  EdDSA: ["ed25519", {}, ({ x }) => ({ 1: 1, 3: -8, "-1": 6, "-2": bytes(x) })],
  RS256: ["rsa", { modulusLength: 2048 }, ({ n, e }) => ({ 1: 3, 3: -257, "-1": bytes(n), "-2": bytes(e) })],
};

/** A passkey in software, for what a browser would never send. */
export function newPasskey(siteOrigin, { keyType = "ES256", id = encode(randomBytes(16)) } = {}) {
  const [type, keyOptions, coseOf] = KEY_TYPES[keyType];
  const { publicKey, privateKey } = generateKeyPairSync(type, keyOptions);
  const answer = (ceremony, challenge, { origin = siteOrigin, verified = true }, extraFlags = 0) => ({
    client: Buffer.from(JSON.stringify({ type: `webauthn.${ceremony}`, challenge, origin })),
    data: Buffer.concat([
      hash("sha256", new URL(siteOrigin).hostname, "buffer"),
      Buffer.from([PRESENT | (verified ? VERIFIED : 0) | extraFlags, 0, 0, 0, 0]),
    ]),
  });
  const credential = (response) => ({ id, rawId: id, type: "public-key", response });

  return {
    id,
    create(challenge, quirks = {}) {
      const { client, data } = answer("create", challenge, quirks, HAS_CREDENTIAL);
      const labels = Object.entries(coseOf(publicKey.export({ format: "jwk" })));
      const key = isoCBOR.encode(new Map(labels.map(([label, value]) => [Number(label), value])));
      const authData = Buffer.concat([data, Buffer.alloc(16), Buffer.from([0, bytes(id).length]), bytes(id), key]);
      const attestation = { fmt: "none", attStmt: new Map(), authData: new Uint8Array(authData) };
      const attestationObject = encode(isoCBOR.encode(new Map(Object.entries(attestation))));
      return credential({ clientDataJSON: encode(client), attestationObject });
    },
    get(challenge, quirks = {}) {
      const { client, data } = answer("get", challenge, quirks);
      const signed = Buffer.concat([data, hash("sha256", client, "buffer")]);
      const signature = encode(sign(type === "ed25519" ? null : "sha256", signed, privateKey));
      return credential({ clientDataJSON: encode(client), authenticatorData: encode(data), signature });
    },
  };
}
