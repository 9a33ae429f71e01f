import type { Signer } from "../gateway/ports/signer.js";
import { localSigner } from "./local.js";
import type { SignerSettings } from "./settings.js";

export { verifySignature } from "./ed25519.js";

/** Touches neither the disk nor the network, so a gateway can start while its signer is down. */
export async function openSigner(settings: SignerSettings): Promise<Signer> {
  switch (settings.type) {
    case "local":
      return localSigner(settings.dir);
    case "aws-kms":
      return (await import("./aws-kms.js")).awsKmsSigner(settings);
    case "vault":
      return (await import("./vault.js")).vaultSigner(settings);
  }
}
