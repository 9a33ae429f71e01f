/** All the evidence, in the log's order, for someone who will check it offline. */
import { GatewayError } from "../../api/errors.js";
import type { ExportLine } from "../../evidence/export-line.js";
import { published, type Signed } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import type { LogStore } from "../ports/store.js";
import { attachmentOf, isWithheld, transactionOf } from "../transactions/documents.js";

/** Pages start small and grow while they stay light, because one document can hold a megabyte. */
const FEWEST_LEAVES = 32;
const MOST_LEAVES = 512;
const PAGE_BYTES = 4 * 1024 * 1024;

type Leaf = Awaited<ReturnType<LogStore["read"]>>[number];

export interface Export {
  checkpoint: string;
  size: number;
  lines: AsyncIterable<ExportLine[]>;
}

export async function exportEvidence(context: Context): Promise<Export> {
  await context.governance.signWaiting();
  const { note, size } = await context.log.advance();
  return { checkpoint: note, size, lines: linesUpTo(context, size) };
}

async function* linesUpTo(context: Context, size: number): AsyncGenerator<ExportLine[]> {
  let unexplainedErasures = 0;
  let pageLeaves = FEWEST_LEAVES;
  for (let from = 0; from < size;) {
    const leaves = await context.store.log.read(from, Math.min(pageLeaves, size - from));
    if (leaves[0]?.index !== from) throw new Error(`leaf ${from} is missing from the log`);
    const withheld = await withheldAmong(context, leaves);
    yield leaves.map((leaf) => lineOf(leaf, withheld));

    let bytes = 0;
    for (const { entry, request = "" } of leaves) {
      bytes += (entry?.text.length ?? 0) + request.length;
      if (!entry) unexplainedErasures++;
      if (entry?.kind === "erasure") unexplainedErasures -= entry.content.erased.length;
    }
    from += leaves.length;
    pageLeaves = bytes < PAGE_BYTES ? Math.min(pageLeaves * 2, MOST_LEAVES) : FEWEST_LEAVES;
  }
  if (unexplainedErasures > 0) {
    throw new GatewayError("WRONG_STATE", "A transaction was erased while the export ran. Export again.");
  }
}

async function withheldAmong({ store, time }: Context, leaves: Leaf[]): Promise<Set<string>> {
  const now = time.now();
  const answered = new Set(leaves.filter(({ kind }) => kind === "trust-record").map(({ id }) => id));
  const isLive = ({ entry }: Leaf): boolean =>
    entry?.kind === "authorization" && now < Date.parse(entry.content.expiresAt);
  const ids = leaves.filter((leaf) => isLive(leaf) && !answered.has(leaf.id)).map(({ id }) => id as string);
  const doubtful = ids.length > 0 ? await store.transactions.load(ids) : [];
  return new Set(doubtful.filter((stored) => isWithheld(stored, now)).map(({ id }) => id));
}

function lineOf({ index, kind, hash, id, request, entry }: Leaf, withheld: Set<string>): ExportLine {
  if (!entry) return { index, kind, hash, erased: true };
  if (kind === "authorization" && withheld.has(id as string)) return { index, kind, hash, withheld: true };
  const line = { index, kind, hash, document: published(entry) as Signed };
  if (kind !== "intent") return line;
  return {
    ...line,
    transaction: transactionOf({ request: request as string }),
    decision: attachmentOf(entry).decision,
  };
}
