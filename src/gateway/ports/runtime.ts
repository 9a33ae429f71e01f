/** Time, chance and logging come from outside, so that the gateway can run under a seeded simulation. */
export interface Clock {
  /** Milliseconds from any start. Never steps back. The time of day comes from the database. */
  monotonic(): number;
  /** Returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
  /** Calls back once the work that is ready now has run: the moment to start a group commit. */
  soon(callback: () => void): void;
}

export interface Random {
  uuid(): string;
  /** 256 bits, in base64url. */
  secret(): string;
}

type Log = (fields: object, event: string) => void;

/** `fatal` is written with the severity "critical". It does not stop the process. */
export interface Logger {
  debug: Log;
  info: Log;
  warn: Log;
  error: Log;
  fatal: Log;
}

export interface Remembered {
  /** The latest checkpoint that this node has seen, as a signed note. */
  checkpoint: string;
  /** The hashes of the `restoration` documents that it knew of then. */
  restorations: string[];
}

/** What a node keeps apart from the database, so that a restore does not rewind it. */
export interface NodeMemory {
  read(): Promise<Remembered | undefined>;
  write(remembered: Remembered): Promise<void>;
}
