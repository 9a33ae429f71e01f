/** Every command's name, arguments and help. A command's code is loaded only when it runs, so that all start fast. */
import { createRequire } from "node:module";
import { Command } from "commander";

export interface ConfigOption {
  config: string;
}

type Handler = (...argumentsThenOptions: never[]) => Promise<void>;

function lazy<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Handler>>,
  name: Name,
): (this: Command) => Promise<void> {
  return async function (this: Command): Promise<void> {
    const handler = (await load())[name];
    await handler(...([...this.processedArgs, this.optsWithGlobals()] as never[]));
  };
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("../../package.json");
  const program = new Command("counterfoil")
    .version(version)
    .option("--config <file>", "the configuration", "counterfoil.yaml")
    .exitOverride();
  program.command("serve").action(lazy(() => import("./serve.js"), "serve"));
  program.command("migrate").action(lazy(() => import("./migrate.js"), "migrate"));
  const callers = program.command("callers");
  const load = () => import("./callers.js");
  callers
    .command("add <name>")
    .option("--action <action>", "", collect)
    .option("--human")
    .option("--role <role>", "", collect)
    .option("--tenant <tenant>")
    .option("--public-key <file>")
    .action(lazy(load, "add"));
  callers.command("list").option("--json").action(lazy(load, "list"));
  callers.command("rotate <name>").action(lazy(load, "rotate"));
  callers.command("revoke <name>").action(lazy(load, "revoke"));
  callers.command("set-key <name>").requiredOption("--public-key <file>").action(lazy(load, "setKey"));
  program.command("export <dir>").action(lazy(() => import("./evidence.js"), "exportTo"));
  program
    .command("audit <dir>")
    .requiredOption("--key <file>", "", collect)
    .option("--since <file>")
    .option("--csv <file>")
    .option("--json")
    .action(lazy(() => import("./audit.js"), "auditExport"));
  program
    .command("verify <file>")
    .requiredOption("--key <file>", "", collect)
    .option("--json")
    .action(lazy(() => import("./verify.js"), "verify"));
  return program;
}
