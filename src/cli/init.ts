import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type ConnectorType, STARTERS, starterFiles } from "./starters.js";
import { print, tell } from "./terminal.js";

const GITIGNORE = "# The database, the signing key and this node's checkpoint.\ndata/\nstate/\n";

export async function init(dir: string | undefined, { connector }: { connector: ConnectorType }): Promise<void> {
  const inDir = (name: string): string => join(dir ?? ".", name);
  const files = new Map(Object.entries(starterFiles(connector)).map(([name, text]) => [inDir(name), text]));
  const taken = files.keys().find((file) => existsSync(file));
  if (taken) throw new Error(`${taken} already exists, so nothing was written.`);

  const gitignore = inDir(".gitignore");
  if (existsSync(gitignore))
    tell(`${gitignore} was left as it is. Add data/ and state/ to it: data/ holds the signing key.`);
  else files.set(gitignore, GITIGNORE);
  for (const [file, text] of files) {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text, { flag: "wx" });
    print(`Wrote ${file}`);
  }

  const { action, variables } = STARTERS[connector];
  const steps = [
    ...(dir === undefined ? [] : [`cd ${/^[\w./-]+$/.test(dir) ? dir : `'${dir.replaceAll("'", "'\\''")}'`}`]),
    "counterfoil policy test",
    `export ${variables}`,
    `counterfoil callers add refund-agent --action ${action}`,
    "counterfoil doctor",
    "counterfoil serve",
  ];
  print("", "Next (through npx, unless counterfoil is on your PATH):", ...steps.map((step) => `  ${step}`));
}
