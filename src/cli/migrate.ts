import { loadConfig } from "../config/load.js";
import { openStore } from "../store/index.js";
import { type ConfigOption, configFile } from "./program.js";
import { print } from "./terminal.js";

export async function migrate(options: ConfigOption): Promise<void> {
  const store = await openStore((await loadConfig(configFile(options))).database);
  try {
    const applied = await store.migrate();
    await store.check();
    print(
      applied.map((migration) => `Applied ${migration}.`),
      "The database is up to date.",
    );
  } finally {
    await store.close();
  }
}
