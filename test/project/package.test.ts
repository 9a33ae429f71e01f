import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../cli/run.js";
import { environmentOf, root, runNode } from "../client/support.js";
import { startDeployment } from "../support/deployment.js";
import { blocksOf } from "../support/docs.js";

const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

/** A project with the package's own files and its declared dependencies, and nothing else of this repository. */
function installed() {
  const project = temporaryFolder();
  const home = join(project, "node_modules/counterfoil");
  for (const path of ["package.json", ...manifest.files.filter((each) => !each.startsWith("!"))]) {
    cpSync(join(root, path), join(home, path), { recursive: true });
  }
  for (const name of Object.keys(manifest.dependencies)) {
    mkdirSync(dirname(join(project, "node_modules", name)), { recursive: true });
    symlinkSync(join(root, "node_modules", name), join(project, "node_modules", name), "junction");
  }
  return { project, home };
}

test("the installed package plays the demo, and holds the console", async () => {
  const { project, home } = installed();
  expect(await runNode([join(home, manifest.bin.counterfoil), "demo", "--once"], {}, project)).toContain("₹7,800");
  expect(existsSync(join(home, "dist/console/index.html"))).toBe(true);
});

test("the README's refund runs from the installed package, and is paid once however often it runs", async () => {
  const deployment = await startDeployment();
  const { project } = installed();
  writeFileSync(join(project, "refund.mjs"), blocksOf("../README.md", "js")[0]);
  const run = () =>
    runNode(
      ["refund.mjs"],
      { ...environmentOf(deployment, deployment.agent), NO_COLOR: "1", FORCE_COLOR: undefined },
      project,
    );
  expect([await run(), await run()]).toEqual(["EXECUTED true\n", "EXECUTED true\n"]);
  expect(deployment.target.releases).toHaveLength(1);
});

test("every link in the docs leads somewhere", () => {
  const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)];
  const broken = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) =>
      [
        ...readFileSync(join(root, page), "utf8")
          .replace(/```.*?```/gs, "")
          .matchAll(/\]\((?!https?:|#)([^)#\s]+)/g),
      ]
        .filter(([, link]) => !existsSync(join(root, dirname(page), link)))
        .map(([, link]) => `${page}: ${link}`),
    );
  expect(broken).toEqual([]);
});
