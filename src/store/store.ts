import type { Store } from "../gateway/ports/store.js";
import type { Database } from "./database.js";
import { createGovernance } from "./governance.js";
import { createLog } from "./log.js";
import { check, migrate } from "./migrations/index.js";
import { createOutbox } from "./outbox.js";
import { createTokens } from "./tokens.js";
import { createTransactions } from "./transactions.js";

/** The store over any driver. It has no clock, timer or randomness of its own. */
export function createStore(database: Database): Store {
  return {
    transactions: createTransactions(database),
    governance: createGovernance(database),
    log: createLog(database),
    outbox: createOutbox(database),
    tokens: createTokens(database),
    migrate: () => migrate(database),
    check: () => check(database),
    close: () => database.close(),
  };
}
