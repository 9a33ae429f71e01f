import { storeUnavailable } from "../../api/errors.js";
import { sha256 } from "../../evidence/canonical.js";
import type { Gateway } from "../../gateway/gateway.js";
import { systemRandom } from "../../runtime/system.js";

const SEED_USED_FOR_MS = 60_000;
const SEED_LIFETIME_MS = 6 * 60_000;

/**
 * Sign-in challenges. Anyone may ask for one, so none is stored: each is a random part after a stored seed, which
 * proves it recent. A node stores at most one seed a minute. `startSession` sees to it that a challenge is used once.
 */
export class Challenges {
  readonly #gateway: Gateway;
  #seed: Promise<string> | undefined;
  #seededAt = 0;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  /** As base64url, in which WebAuthn reports it. */
  async issue(): Promise<string> {
    if (!this.#seed || Date.now() - this.#seededAt > SEED_USED_FOR_MS) {
      this.#seededAt = Date.now();
      this.#seed = this.#storeSeed();
    }
    return Buffer.from(`${await this.#seed} ${systemRandom.secret()}`).toString("base64url");
  }

  async isRecent(challenge: string): Promise<boolean> {
    const [seed = ""] = Buffer.from(challenge, "base64url").toString().split(" ");
    return (await this.#gateway.tokens.get(keyOf(seed)).catch(storeUnavailable)) !== undefined;
  }

  async #storeSeed(): Promise<string> {
    const seed = systemRandom.secret();
    await this.#gateway.tokens.put(keyOf(seed), {}, SEED_LIFETIME_MS).catch((error: unknown) => {
      this.#seed = undefined;
      storeUnavailable(error);
    });
    return seed;
  }
}

function keyOf(seed: string): string {
  return sha256(`seed ${seed}`);
}
