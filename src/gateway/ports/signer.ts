export interface SigningKey {
  /** The public half, as SPKI PEM. */
  pem: string;
  /** What pins this very key at its signer: a file name, an ARN, a version. Not secret. */
  handle: string;
}

export interface Signer {
  /** A remote signer is slow and not trusted: each signature is verified before it is stored. */
  remote: boolean;
  /** The key that the configuration points at. A local signer makes one if it has none. */
  currentKey(): Promise<SigningKey>;
  /** A key to rotate to: a new one where the signer can make it, or else `currentKey`. */
  nextKey(): Promise<SigningKey>;
  /** Plain Ed25519. Rejects, within a bounded time and with no secret in the message, if it cannot sign. */
  sign(key: SigningKey, message: Buffer): Promise<Buffer>;
  close(): Promise<void>;
}

export type VerifySignature = (pem: string, message: Buffer, signature: Buffer) => boolean;
