import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";

const DEFAULT_MAX_BYTES = 1024 * 1024;

const NOT_UTF8 = "it is not UTF-8 text (UTF-16, perhaps); save it as UTF-8";
const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder, not a file",
  EACCES: "this user may not read it",
  ERR_ENCODING_INVALID_ENCODED_DATA: NOT_UTF8,
};

/** A user's file as text, without its byte order mark. Every error names the file and the cause. */
export async function readTextFile(path: string, maxBytes: number = DEFAULT_MAX_BYTES): Promise<string> {
  try {
    // `end` is inclusive: one byte past the limit is enough to tell, even of a pipe that never ends.
    const bytes = await buffer(createReadStream(path, { end: maxBytes }));
    if (bytes.length > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes} bytes`);
    // Without a byte order mark, UTF-16 passes for UTF-8 with a NUL beside each letter.
    if (bytes.includes(0)) throw new Error(NOT_UTF8);
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    throw new Error(`Cannot read ${path}: ${CAUSES[code] ?? message}.`, { cause });
  }
}
