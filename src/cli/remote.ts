/** What the commands that talk to a server share. */
import type { PageQuery } from "../api/requests.js";
import type { TransactionAnswer } from "../api/views.js";
import { CounterfoilClient } from "../client/index.js";
import { fields, UsageError } from "./terminal.js";

const LARGEST_PAGE = 200;
/** A person at a terminal would rather hear soon that the server is down. */
const RETRIES = 2;

export function connect(): CounterfoilClient {
  const unset = ["COUNTERFOIL_URL", "COUNTERFOIL_API_KEY"].filter((name) => !process.env[name]?.trim());
  if (unset.length > 0) throw new UsageError(`This command talks to a server. Set ${unset.join(" and ")}.`);
  return new CounterfoilClient({ retries: RETRIES });
}

export async function allPages<Page extends { nextCursor?: string }, Item>(
  read: (query: PageQuery) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await read({ limit: LARGEST_PAGE, cursor });
    items.push(...itemsOf(page));
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  return items;
}

export function describeAnswer(answer: TransactionAnswer): string[] {
  const { approval } = answer;
  return fields({
    Transaction: answer.businessTransactionId,
    Status: answer.executionStatus,
    "Waiting for": answer.waitingFor,
    Approvals: approval && `${approval.approvedBy.length} of ${approval.count} (${approval.role})`,
    "Provider's reference": answer.providerReference,
    Why: answer.code && `${answer.code}: ${answer.error}`,
    Contradicted: answer.contradicted && "yes, until someone runs: counterfoil intents acknowledge",
  });
}
