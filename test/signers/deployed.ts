/** What the tests of a whole gateway with each signer share. */
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished } from "vitest";
import { audit, writeExport } from "../../src/audit/index.ts";
import { temporaryFolder } from "../receiver/gateway-double.ts";
import { startKms } from "../support/kms.ts";
import { needs } from "../support/needs.ts";
import { startVault, vaultProgram } from "../support/vault.ts";

export async function kmsForTest() {
  const kms = await startKms();
  onTestFinished(kms.stop);
  return kms;
}

/** Declares a suite for each signer. `newSigner()` gives its settings, and what an operator does before a rotation. */
export function withEachSigner(suite) {
  describe("local keys", () => suite(async () => ({ signer: { type: "local", dir: temporaryFolder() } })));

  describe("AWS KMS", () =>
    suite(async () => {
      const kms = await kmsForTest();
      return { signer: kms.settings(), prepareRotation: () => kms.createKey() };
    }));

  describe.runIf(needs("A gateway with Vault", "vault", vaultProgram))("Vault Transit", () => {
    let vault: ReturnType<typeof startVault> | undefined;
    afterAll(async () => (await vault)?.stop());
    suite(async () => {
      vault ??= startVault();
      return { signer: await (await vault).createKey() };
    });
  });
}

/** Exports the history, and audits it with no more than these keys. */
export async function auditOf({ gateway }, keys) {
  const dir = join(temporaryFolder(), "export");
  await writeExport(dir, await gateway.log.export());
  return audit({ dir, keys });
}

export async function expectCleanAudit(deployment, keys = { default: deployment.publicKeys().default }) {
  expect((await auditOf(deployment, keys)).failure).toBeUndefined();
}
