import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { readTextFile } from "../text-file.js";
import type { ServerSettings } from "./types.js";

/** OpenSSL's own complaints name no file. */
export async function readTls(
  files: NonNullable<ServerSettings["tls"]>,
): Promise<{ cert: string; key: string; validUntil: Date }> {
  const [cert, key] = [await readTextFile(files.cert), await readTextFile(files.key)];
  try {
    createSecureContext({ cert, key });
    return { cert, key, validUntil: new Date(new X509Certificate(cert).validTo) };
  } catch (error) {
    const wanted = `${files.cert} must be a PEM certificate, and ${files.key} its unencrypted PEM key`;
    throw new Error(`server.tls: ${wanted} (${(error as Error).message}).`);
  }
}
