import { fileURLToPath, pathToFileURL } from "node:url";

export const DIST = fileURLToPath(new URL("../../../dist", import.meta.url));

const MODULES = [
  "connectors/index",
  "connectors/settings",
  "evidence/verdict",
  "gateway/gateway",
  "gateway/governance/state",
  "signers/ed25519",
  "store/sqlite/dialect",
  "store/sqlite/executor",
  "store/store",
];

const loaded = new Map();

/** The code under test, from the build or from a copy of it with a bug planted. */
export async function loadProduct(dist = DIST) {
  if (!loaded.has(dist)) {
    const modules = await Promise.all(MODULES.map((name) => import(pathToFileURL(`${dist}/${name}.js`).href)));
    loaded.set(dist, Object.assign({}, ...modules));
    compileOnce(loaded.get(dist).Revision);
  }
  return loaded.get(dist);
}

/** A revision's compiled actions depend on its hash alone. Compiling them at each of so many starts would be slow. */
function compileOnce({ prototype }) {
  const { get: compile } = Object.getOwnPropertyDescriptor(prototype, "actions");
  const byHash = new Map();
  Object.defineProperty(prototype, "actions", {
    get() {
      if (!byHash.has(this.hash)) byHash.set(this.hash, compile.call(this));
      return byHash.get(this.hash);
    },
  });
}
