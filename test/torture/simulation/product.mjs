import { fileURLToPath, pathToFileURL } from "node:url";

export const DIST = fileURLToPath(new URL("../../../dist", import.meta.url));

const MODULES = [
  "connectors/index",
  "connectors/settings",
  "evidence/verdict",
  "gateway/gateway",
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
  }
  return loaded.get(dist);
}
