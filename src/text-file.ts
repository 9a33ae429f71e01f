import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";

const DEFAULT_MAX_BYTES = 1024 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder, not a file",
  EACCES: "this user may not read it",
};

/** Every error names the file and the cause. */
export async function readUserFile(path: string, maxBytes: number = DEFAULT_MAX_BYTES): Promise<Buffer> {
  try {
    // `end` is inclusive: one byte past the limit is enough to tell, even of a pipe that never ends.
    const bytes = await buffer(createReadStream(path, { end: maxBytes }));
    if (bytes.length > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes} bytes`);
    return bytes;
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    throw new Error(`Cannot read ${path}: ${CAUSES[code] ?? message}.`, { cause });
  }
}

/** A user's file as text, without its byte order mark. */
export async function readTextFile(path: string, maxBytes?: number): Promise<string> {
  const bytes = await readUserFile(path, maxBytes);
  // Without a byte order mark, UTF-16 passes for UTF-8 with a NUL beside each letter.
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw new Error(`Cannot read ${path}: it is not UTF-8 text (UTF-16, perhaps); save it as UTF-8.`);
}
