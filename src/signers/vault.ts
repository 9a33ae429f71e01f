/** A key in Vault's Transit engine. Its handle is `NAME:vVERSION`, because unpinned, Vault signs with the latest. */
import { createPublicKey } from "node:crypto";
import { Agent, request } from "undici";
import { z } from "zod";
import { publicPemOf } from "../evidence/keys.js";
import type { Signer, SigningKey } from "../gateway/ports/signer.js";
import { withinDeadline } from "./remote.js";
import type { VaultSettings } from "./settings.js";

/** Room for the public halves of some thousands of key versions. */
const MAX_ANSWER_BYTES = 1024 * 1024;
const HANDLE = /^(?<name>.+):v(?<version>\d+)$/;

const keyAnswer = z.object({
  data: z.object({
    type: z.string(),
    derived: z.boolean(),
    latest_version: z.int(),
    keys: z.record(z.string(), z.union([z.object({ public_key: z.string() }), z.number()])),
  }),
});
const signAnswer = z.object({ data: z.object({ signature: z.string().startsWith("vault:v") }) });
const errorAnswer = z.object({ errors: z.array(z.string()).min(1) });

export function vaultSigner({ url, token, key, mount, namespace, timeoutMs }: VaultSettings): Signer {
  const dispatcher = new Agent({ allowH2: false, maxResponseSize: MAX_ANSWER_BYTES });
  const engineUrl = `${url}/v1/${mount}`;
  const headers = { "x-vault-token": token, "x-vault-namespace": namespace };

  async function call(path: string, signal: AbortSignal, body?: object): Promise<unknown> {
    const method = body ? "POST" : "GET";
    const options = { dispatcher, method, headers, signal, body: body && JSON.stringify(body) };
    const response = await request(`${engineUrl}/${path}`, options);
    const answer = await response.body.json().catch(() => undefined);
    if (response.statusCode < 300) return answer;
    const reasons = errorAnswer.safeParse(answer).data?.errors.join("; ").replaceAll(token, "[token]");
    const reason = reasons?.replace(/\s+/g, " ").trim().slice(0, 300);
    throw new Error(`HTTP ${response.statusCode} from ${mount}/${path}${reason ? ` (${reason})` : ""}`);
  }

  const keyPath = `keys/${encodeURIComponent(key)}`;

  function currentKey(): Promise<SigningKey> {
    return withinDeadline(`Vault could not read the key ${key}`, timeoutMs, async (signal) => {
      const found = keyAnswer.safeParse(await call(keyPath, signal)).data?.data;
      if (!found) throw new Error("the answer holds no Transit key");
      const latest = found.keys[found.latest_version];
      if (found.type !== "ed25519" || found.derived || typeof latest !== "object") {
        throw new Error(
          `it must be of type ed25519 and not derived, but is ${found.derived ? "derived " : ""}${found.type}`,
        );
      }
      const x = Buffer.from(latest.public_key, "base64").toString("base64url");
      const publicKey = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
      return { pem: publicPemOf(publicKey), handle: `${key}:v${found.latest_version}` };
    });
  }

  return {
    remote: true,
    currentKey,
    async nextKey() {
      // Read first, so that a misnamed key of some other kind is never rotated.
      await currentKey();
      await withinDeadline(`Vault could not rotate the key ${key}`, timeoutMs, (signal) =>
        call(`${keyPath}/rotate`, signal, {}),
      );
      return currentKey();
    },
    sign: ({ handle }, message) =>
      withinDeadline(`Vault could not sign with ${handle}`, timeoutMs, async (signal) => {
        const { name, version } = HANDLE.exec(handle)?.groups ?? {};
        if (!name) throw new Error("that key belongs to another signer");
        const body = { input: message.toString("base64"), key_version: Number(version) };
        const signed = signAnswer.safeParse(await call(`sign/${encodeURIComponent(name)}`, signal, body)).data?.data;
        if (!signed) throw new Error("the answer holds no signature");
        return Buffer.from(signed.signature.replace(/^vault:v\d+:/, ""), "base64");
      }),
    close: () => dispatcher.destroy(),
  };
}
