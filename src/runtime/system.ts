/** The real clock and real randomness, for the ports that a simulation fills with seeded ones. */
import { randomBytes, randomUUID } from "node:crypto";
import { userInfo } from "node:os";
import type { Author } from "../evidence/documents.js";
import type { Clock, Random } from "../gateway/ports/runtime.js";

export const systemClock: Clock = {
  monotonic: () => performance.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
  soon: (callback) => void setImmediate(callback),
};

export const systemRandom: Random = {
  uuid: () => randomUUID(),
  secret: () => randomBytes(32).toString("base64url"),
};

export function operatingSystemUser(): Author {
  try {
    return { name: userInfo().username, verified: false };
  } catch {
    // Containers often run under a user id that has no name.
    return { name: `uid ${process.getuid?.()}`, verified: false };
  }
}
