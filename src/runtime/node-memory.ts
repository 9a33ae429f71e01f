import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { messageOf } from "../api/errors.js";
import { parseCheckpoint } from "../evidence/checkpoint.js";
import type { NodeMemory } from "../gateway/ports/runtime.js";

/** `checkpoint` is a plain signed note, so an auditor can use it with `--since`. */
export function memoryIn(stateDir: string): NodeMemory {
  const checkpointFile = join(stateDir, "checkpoint");
  const restorationsFile = join(stateDir, "restorations");
  const read = (file: string): Promise<string | undefined> =>
    readFile(file, "utf8").catch((error) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));
  let writtenRestorations = "";

  return {
    async read() {
      const checkpoint = await read(checkpointFile);
      if (checkpoint === undefined) return undefined;
      try {
        parseCheckpoint(checkpoint);
      } catch (error) {
        throw new Error(`${checkpointFile} is damaged: ${messageOf(error)}. Copy it from another node, or remove it.`);
      }
      return { checkpoint, restorations: (await read(restorationsFile))?.split("\n") ?? [] };
    },

    async write({ checkpoint, restorations }) {
      await mkdir(stateDir, { recursive: true });
      // In this order, a crash between the two leaves a node that has yet to accept a restoration, not one that cannot.
      await writeFileAtomic(checkpointFile, checkpoint);
      const listed = restorations.join("\n");
      if (listed !== writtenRestorations) await writeFileAtomic(restorationsFile, listed);
      writtenRestorations = listed;
    },
  };
}
