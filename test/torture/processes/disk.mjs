/** A folder whose disk can be filled: a tmpfs where mounting is allowed, and otherwise a limit on file sizes. */
import { execFileSync, spawnSync } from "node:child_process";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "./cluster.mjs";

const ROOMY = "size=2g";
const SPARE_BYTES = 8 * 1024 * 1024;

export function fillableDisk(defer) {
  const dir = temporaryFolder(defer);
  if (spawnSync("mount", ["-t", "tmpfs", "-o", ROOMY, "tmpfs", dir]).status !== 0) {
    const limit = (bytes) => (node) => execFileSync("prlimit", [`--pid=${node.pid}`, `--fsize=${bytes}:`]);
    return { dir, kind: "a file-size limit", fill: limit(0), free: limit("unlimited") };
  }
  defer(() => execFileSync("umount", ["--lazy", dir]));
  const resize = (size) => execFileSync("mount", ["-o", `remount,${size}`, dir]);
  const filler = join(dir, "filler");
  return {
    dir,
    kind: "a tmpfs",
    fill() {
      const { blocks, bfree, bsize } = statfsSync(dir);
      resize(`size=${(blocks - bfree) * bsize + SPARE_BYTES}`);
      try {
        writeFileSync(filler, Buffer.alloc(2 * SPARE_BYTES));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    free() {
      rmSync(filler);
      resize(ROOMY);
    },
  };
}
