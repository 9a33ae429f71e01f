/** A stand-in for AWS KMS on loopback. It speaks the wire format of `GetPublicKey` and `Sign`, with KMS's limits. */
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const REGION = "ap-south-1";
const ED25519 = "ECC_NIST_EDWARDS25519";
const MAX_MESSAGE_BYTES = 4096;

/** For every process that talks to the stand-in, so that the SDK looks nowhere else for credentials. */
export const KMS_ENVIRONMENT = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "AKIDSTANDIN",
  AWS_SECRET_ACCESS_KEY: "stand-in-secret",
  AWS_PROFILE: "",
};

function failure(type, message, status = 400) {
  return { status, body: { __type: type, message } };
}

export async function startKms() {
  Object.assign(process.env, KMS_ENVIRONMENT);
  const keys = new Map();
  const aliases = new Map();
  const stranger = generateKeyPairSync("ed25519");

  const kms = {
    endpoint: "",
    /** Every call, oldest first. */
    calls: [] as { operation: string; keyId: string; message?: Buffer }[],
    /** `down` answers 500, `silent` never answers, and `impostor` signs with a key of its own. */
    mode: "up" as "up" | "down" | "silent" | "impostor",
    /** Each answer waits for this, which is how to make it slow. */
    beforeAnswer: (_call): unknown => undefined,
    /** Makes a key, points the alias at it, and returns its ARN. */
    createKey(alias = "alias/counterfoil", spec = ED25519) {
      const arn = `arn:aws:kms:${REGION}:111122223333:key/${randomUUID()}`;
      const pair =
        spec === ED25519 ? generateKeyPairSync("ed25519") : generateKeyPairSync("ec", { namedCurve: "P-256" });
      keys.set(arn, { ...pair, spec });
      aliases.set(alias, arn);
      return arn;
    },
    /** As a configuration file gives them. */
    settings: (keyId = "alias/counterfoil") => ({ type: "aws-kms", keyId, region: REGION, endpoint: kms.endpoint }),
    async stop() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };

  function answer(operation, { KeyId, MessageType = "RAW", SigningAlgorithm }, message) {
    if (kms.mode === "down") return failure("KMSInternalException", "Try again later.", 500);
    const arn = aliases.get(KeyId) ?? KeyId;
    const key = keys.get(arn);
    if (!key) return failure("NotFoundException", `${KeyId} is not found.`);
    if (operation === "GetPublicKey") {
      const PublicKey = key.publicKey.export({ type: "spki", format: "der" }).toString("base64");
      return { status: 200, body: { KeyId: arn, KeySpec: key.spec, KeyUsage: "SIGN_VERIFY", PublicKey } };
    }
    if (operation !== "Sign") return failure("UnknownOperationException", operation);
    if (!message?.length || message.length > MAX_MESSAGE_BYTES) {
      return failure("ValidationException", `A message has 1 to ${MAX_MESSAGE_BYTES} bytes.`);
    }
    if (key.spec !== ED25519 || SigningAlgorithm !== "ED25519_SHA_512" || MessageType !== "RAW") {
      return failure("InvalidKeyUsageException", `${SigningAlgorithm} with ${MessageType} does not suit this key.`);
    }
    const Signature = sign(null, message, (kms.mode === "impostor" ? stranger : key).privateKey).toString("base64");
    return { status: 200, body: { KeyId: arn, Signature, SigningAlgorithm } };
  }

  const server = createServer(async (request, response) => {
    const input = await json(request).catch(() => undefined);
    if (!input) return;
    const operation = String(request.headers["x-amz-target"]).replace("TrentService.", "");
    const message = input.Message === undefined ? undefined : Buffer.from(input.Message, "base64");
    kms.calls.push({ operation, keyId: input.KeyId, message });
    if (kms.mode === "silent") return;
    await kms.beforeAnswer(kms.calls.at(-1));
    const { status, body } = request.headers.authorization?.startsWith("AWS4-HMAC-SHA256 ")
      ? answer(operation, input, message)
      : failure("MissingAuthenticationTokenException", "The request is not signed.");
    response.writeHead(status, { "content-type": "application/x-amz-json-1.1" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  kms.endpoint = `http://127.0.0.1:${server.address().port}`;
  kms.createKey();
  return kms;
}
