/** Keys as PKCS#8 PEM files in one folder. A key's handle is its file's name. */
import { createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { link, mkdir, open, readdir, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { publicPemOf } from "../evidence/keys.js";
import type { Signer, SigningKey } from "../gateway/ports/signer.js";
import { readKeyFile } from "../key-file.js";
import { signingFunctionOf } from "./ed25519.js";

const FIRST_KEY = "default.pem";
const ROTATED_PREFIX = "rotated-";
/** Windows has no mode bits and cannot flush a folder. */
const POSIX = process.platform !== "win32";

interface LoadedKey extends SigningKey {
  sign(message: Buffer): Buffer;
}

export function localSigner(dir: string): Signer {
  const loaded = new Map<string, LoadedKey>();

  async function load(handle: string): Promise<LoadedKey> {
    if (basename(handle) !== handle || !handle.endsWith(".pem")) {
      throw new Error(`The key ${handle} belongs to another signer, not to the folder ${dir}`);
    }
    const privateKey = await readOwnKey(join(dir, handle));
    const key = { handle, pem: publicPemOf(createPublicKey(privateKey)), sign: signingFunctionOf(privateKey) };
    loaded.set(handle, key);
    return key;
  }

  async function describe(handle: string): Promise<SigningKey> {
    return { handle, pem: (await load(handle)).pem };
  }

  return {
    remote: false,
    async currentKey() {
      return describe((await earliestKeyFile(dir)) ?? (await createKeyFile(dir, FIRST_KEY)));
    },
    async nextKey() {
      const stamp = new Date().toISOString().replace(/[-:.]/g, "");
      return describe(await createKeyFile(dir, `${ROTATED_PREFIX}${stamp}-${randomUUID().slice(0, 8)}.pem`));
    },
    async sign({ handle, pem }, message) {
      const known = loaded.get(handle);
      const key = known?.pem === pem ? known : await load(handle);
      // Nobody verifies a local signature before storing it, so a swapped file has to be caught here.
      if (key.pem !== pem) throw new Error(`${join(dir, handle)} holds another key than the one this deployment uses`);
      return key.sign(message);
    },
    async close() {
      loaded.clear();
    },
  };
}

/** Rotated keys sort last and by age, so making one never changes the answer. */
async function earliestKeyFile(dir: string): Promise<string | undefined> {
  await makeFolder(dir);
  const names = (await readdir(dir)).filter((name) => name.endsWith(".pem")).sort();
  if (names.includes(FIRST_KEY)) return FIRST_KEY;
  return names.find((name) => !name.startsWith(ROTATED_PREFIX)) ?? names[0];
}

async function readOwnKey(path: string): Promise<KeyObject> {
  const { mode } = await stat(path).catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`The key file ${path} ${code === "ENOENT" ? "is missing" : `cannot be read (${code})`}`);
  });
  if (POSIX && mode & 0o077) throw new Error(`Other users have access to the key file ${path}. Run: chmod 600 ${path}`);
  return readKeyFile(path, "private");
}

/** The file appears whole or not at all. A link, unlike a rename, never replaces a key that another process just made. */
async function createKeyFile(dir: string, name: string): Promise<string> {
  await makeFolder(dir);
  const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const temporary = join(dir, `.${randomUUID()}.tmp`);
  try {
    await writeFile(temporary, pem, { mode: 0o600, flag: "wx", flush: true });
    await link(temporary, join(dir, name));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    await rm(temporary, { force: true });
  }
  await flushFolder(dir);
  return name;
}

/** A new folder survives a power cut only once its parent is flushed. */
async function makeFolder(dir: string): Promise<void> {
  const topmost = await mkdir(dir, { recursive: true, mode: 0o700 });
  if (!topmost) return;
  for (let made = resolve(dir); made !== dirname(resolve(topmost)); made = dirname(made))
    await flushFolder(dirname(made));
}

async function flushFolder(dir: string): Promise<void> {
  if (!POSIX) return;
  const folder = await open(dir);
  await folder.sync().finally(() => folder.close());
}
