/** Every command's name, arguments and help. A command's code is loaded only when it runs, so that all start fast. */
import { createRequire } from "node:module";
import { Command, InvalidArgumentError, Option } from "commander";
import { DURATION_HINT, parsePeriod } from "../policy/duration.js";
import { tell } from "./terminal.js";

export interface ConfigOption {
  config?: string;
}

const DEFAULT_CONFIG_FILE = "counterfoil.yaml";

export function configFile({ config }: ConfigOption): string {
  return config ?? DEFAULT_CONFIG_FILE;
}

type Handler = (...argumentsThenOptions: never[]) => Promise<void>;
type Action = (this: Command) => Promise<void>;
type Handlers<Module> = { [Name in keyof Module]: Module[Name] extends Handler ? Name : never }[keyof Module];

const JSON_HELP = "print JSON";
const TRUSTED_KEY_HELP = "a public key that you trust, as [KEY_ID=]PEM_FILE; repeat for more";

export function createProgram(): Command {
  const program = new Command("counterfoil")
    .description("A gateway between AI agents and systems with side effects.")
    .version(createRequire(import.meta.url)("../../package.json").version)
    .option("--config <file>", `the configuration (default: ${DEFAULT_CONFIG_FILE})`)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message) => tell(message.trimEnd().split("\n")) })
    .exitOverride();
  running(program.commandsGroup("Running a gateway:"));
  callers(program.commandsGroup("On the database:"));
  rules(program);
  upkeep(program);
  intents(program.commandsGroup("Through a server, with COUNTERFOIL_URL and COUNTERFOIL_API_KEY:"));
  approvals(program);
  command(program, "mcp", "Serve MCP over standard input and output").action(lazy(() => import("./mcp.js"))("mcp"));
  offline(program.commandsGroup("Offline:"));
  return program.commandsGroup("Help:").helpCommand("help [command]", "Show the help for a command");
}

function running(program: Command): void {
  command(program, "demo", "Play the story of a refund against a sandbox provider, then keep serving")
    .option("--once", "exit when the story ends")
    .option("--port <number>", "where the gateway listens (default: 7800, or else a free port)", port)
    .action(lazy(() => import("./demo/index.js"))("demo"));
  command(program, "init [dir]", "Write a starter configuration, policy and policy tests")
    .addOption(
      new Option("--connector <type>", "what it talks to").choices(["http", "stripe", "paytm", "rest"]).default("http"),
    )
    .action(lazy(() => import("./init.js"))("init"));
  command(program, "doctor", "Check the configuration, database, signer and network, changing nothing").action(
    lazy(() => import("./doctor.js"))("doctor"),
  );
  command(program, "migrate", "Bring the database to this release's schema").action(
    lazy(() => import("./migrate.js"))("migrate"),
  );
  command(program, "serve", "Run the gateway until SIGTERM or SIGINT").action(
    lazy(() => import("./serve.js"))("serve"),
  );
}

function callers(program: Command): void {
  const run = lazy(() => import("./callers.js"));
  const group = command(program, "callers", "Manage the agents and people who may call");
  command(group, "add <name>", "Add a caller, and print its API key")
    .option("--action <action>", "an action that it may invoke, or '*' for all; repeat for more", collect)
    .option("--human", "it is a person")
    .option("--role <role>", "a person's role; repeat for more", collect)
    .option("--tenant <tenant>", "the tenant that it belongs to")
    .option("--public-key <file>", "the Ed25519 public key of a person who signs verdicts")
    .action(run("add"));
  command(group, "list", "List the callers").option("--json", JSON_HELP).action(run("list"));
  command(group, "rotate <name>", "Replace a caller's API key, and print the new one").action(run("rotate"));
  command(group, "revoke <name>", "Remove a caller").action(run("revoke"));
  command(group, "set-key <name>", "Set the key with which a person signs verdicts")
    .requiredOption("--public-key <file>", "their Ed25519 public key")
    .action(run("setKey"));
  command(group, "enrol <name>", "Print a link with which a person gets a passkey for the console").action(
    run("enrol"),
  );
}

function rules(program: Command): void {
  const runPolicy = lazy(() => import("./policy.js"));
  const runRules = lazy(() => import("./rules.js"));
  const policy = command(program, "policy", "Check, test and replay policies");
  command(policy, "check", "Check the configuration and its policies; needs no database or secret").action(
    runPolicy("check"),
  );
  command(policy, "test", "Run the cases beside each policy; needs no database or secret").action(runPolicy("test"));
  command(policy, "replay", "Show the past decisions that the files would change")
    .option("--policy <file>", "a draft, in place of the configured policy of the same name")
    .option("--action <action>", "only this action")
    .option("--since <duration>", "only this far back, such as 7d", period)
    .option("--json", JSON_HELP)
    .action(runRules("replay"));
  command(program, "apply", "Put the files' actions and policies in force on every node")
    .option("--dry-run", "only show the difference")
    .action(runRules("apply"));

  const runChanges = lazy(() => import("./changes.js"));
  const changes = command(program, "changes", "Decide changes that wait for admins (also through a server)");
  command(changes, "list", "List the changes that wait").option("--json", JSON_HELP).action(runChanges("list"));
  verdicts(changes, "<hash>", "a change", runChanges);

  command(program, "pause [action]", "Stop releasing one action, or all")
    .option("--reason <text>", "what callers are told", text)
    .action(runRules("pause"));
  command(program, "resume [action]", "Lift one action's pause, or all").action(runRules("resume"));
}

function upkeep(program: Command): void {
  const runKeys = lazy(() => import("./keys.js"));
  const keys = command(program, "keys", "Manage the signing keys");
  command(keys, "list", "List the keys").option("--json", JSON_HELP).action(runKeys("list"));
  command(keys, "show [key-id]", "Print a public key as PEM (default: the one in use)").action(runKeys("show"));
  command(keys, "rotate", "Move to a new key")
    .option("--tenant <tenant>", "this tenant's key, not the deployment's")
    .option("--previous-config <file>", "the configuration that names the outgoing signer")
    .addOption(new Option("--lost", "the outgoing key can no longer sign").conflicts("previousConfig"))
    .action(runKeys("rotate"));
  command(keys, "revoke <key-id>", "End the trust in a key that is no longer in use").action(runKeys("revoke"));

  const run = lazy(() => import("./evidence.js"));
  command(program, "export <dir>", "Write all evidence into a new folder").action(run("exportTo"));
  command(program, "erase <id>", "Remove a settled transaction's personal data, for good").action(run("erase"));
  command(program, "restored", "Go on after the database was restored from a backup")
    .requiredOption("--note <text>", "what happened, for the log", text)
    .option("--export <dir>", "an export made after the backup, to take back its ids, erasures and revocations")
    .option("--key <key>", TRUSTED_KEY_HELP, collect)
    .option("--force", "go on even if this node saw no sign of a restore")
    .action(lazy(() => import("./restored.js"))("restored"));
}

function intents(program: Command): void {
  const run = lazy(() => import("./intents.js"));
  const noteHelp = "what you checked, and what you saw";
  const group = command(program, "intents", "Settle what needs an operator");
  const about = (name: string, description: string): Command =>
    command(group, `${name} <id>`, description).option("--json", JSON_HELP);
  command(group, "list", "List what is unknown, overdue, contradicted or without its record")
    .option("--unfinalized", "list instead every intent with no record and no resolution")
    .option("--json", JSON_HELP)
    .action(run("list"));
  about("show", "Show where a transaction stands, and where to look").action(run("show"));
  about("probe", "Ask the target now what became of it").action(run("probe"));
  about("finalize", "Sign the record of an answer that is saved").action(run("finalize"));
  about("resolve", "Close an unknown outcome with what you found")
    .addOption(mandatoryChoice("--resolution <status>", ["EXECUTED", "NOT_EXECUTED"]))
    .requiredOption("--note <text>", noteHelp, text)
    .action(run("resolve"));
  about("correct", "Add your finding to a recorded or resolved transaction")
    .addOption(mandatoryChoice("--status <status>", ["EXECUTED", "FAILED", "NOT_EXECUTED"]))
    .requiredOption("--note <text>", noteHelp, text)
    .action(run("correct"));
  about("acknowledge", "Take a contradicted transaction off the list, and free its target")
    .option("--note <text>", "what was done about it", text)
    .action(run("acknowledge"));
}

function approvals(program: Command): void {
  const run = lazy(() => import("./approvals.js"));
  const group = command(program, "approvals", "Decide requests that wait for a person");
  command(group, "list", "List the requests that wait").option("--json", JSON_HELP).action(run("list"));
  verdicts(group, "<id>", "a request", run);
  command(group, "withdraw <id>", "Withdraw a request that you submitted").action(run("withdraw"));
}

function offline(program: Command): void {
  command(program, "verify <file>", "Verify a signed document or a receipt")
    .requiredOption("--key <key>", TRUSTED_KEY_HELP, collect)
    .option("--json", JSON_HELP)
    .action(lazy(() => import("./verify.js"))("verify"));
  command(program, "audit <dir>", "Audit an export")
    .requiredOption("--key <key>", TRUSTED_KEY_HELP, collect)
    .option("--since <file>", "an earlier checkpoint, which the export must extend")
    .option("--csv <file>", "write one row for each transaction")
    .option("--json", JSON_HELP)
    .action(lazy(() => import("./audit.js"))("auditExport"));
}

function verdicts(group: Command, argument: string, what: string, run: (name: "approve" | "reject") => Action): void {
  const signing = (verb: "approve" | "reject"): Command =>
    command(group, `${verb} ${argument}`, `Show ${what}, then ${verb} it with your signature`)
      .requiredOption("--key <file>", "your Ed25519 private key")
      .option("--yes", "do not ask for confirmation")
      .action(run(verb));
  signing("approve");
  signing("reject").requiredOption("--reason <text>", "why", text);
}

function command(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description);
}

/** Gives, for the name of a function in a module, an action that loads and calls it. */
function lazy<Module>(load: () => Promise<Module>): (name: Handlers<Module>) => Action {
  return (name) =>
    async function (this: Command): Promise<void> {
      const handler = (await load())[name] as Handler;
      await handler(...([...this.processedArgs, this.optsWithGlobals()] as never[]));
    };
}

function mandatoryChoice(flags: string, choices: string[]): Option {
  return new Option(flags, "what happened at the target").choices(choices).makeOptionMandatory();
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function text(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("This must not be blank.");
  return value;
}

function period(value: string): number {
  const periodMs = parsePeriod(value);
  if (periodMs === undefined) throw new InvalidArgumentError(DURATION_HINT);
  return periodMs;
}

function port(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError("This must be from 0 to 65535.");
  return Number(value);
}
