import type { Config } from "../config/types.js";
import type { Store } from "../gateway/ports/store.js";
import { createStore } from "./store.js";

/** Loads only the driver that it needs. It does not migrate, and PostgreSQL is not reached until the first call. */
export async function openStore(database: Config["database"]): Promise<Store> {
  if (database.type === "sqlite") {
    const { openSqlite } = await import("./sqlite/driver.js");
    return createStore(await openSqlite(database.path));
  }
  const { openPostgres } = await import("./postgres/driver.js");
  return createStore(openPostgres(database.url));
}
