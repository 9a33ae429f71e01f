/** An older backup put in the database's place, and what is still promised afterwards. */
import { AUTHOR } from "./deployment.mjs";

const ENTRIES = "SELECT id, position, hash, signature FROM entries JOIN transactions USING (seq)";
const INTENTS = `SELECT id, leaf_index FROM entries JOIN transactions USING (seq) LEFT JOIN log USING (seq, position)
  WHERE entries.kind = 'intent'`;

export class Restore {
  /** The ids that changed after the backup. */
  lost = new Set();
  /** Those that a node released again, having remembered no checkpoint that covered them. */
  excused = new Set();
  #world;
  #backup;
  #entriesAtBackup;
  #checkpointsAtBackup;
  #leafOfIntent = new Map();
  #rememberedSizes;
  #exported;
  #accepted = false;

  /** Takes the backup. */
  constructor(world) {
    this.#world = world;
    this.#backup = world.database.dump();
    this.#entriesAtBackup = new Set(world.database.query(ENTRIES).map(String));
    this.#checkpointsAtBackup = world.checkpoints.length;
  }

  get awaitsOperator() {
    return this.#exported !== undefined && !this.#accepted;
  }

  /** The operator is taken to have an export of the last moment. */
  putBack(downMs) {
    const { database, nodes, checkpoints } = this.#world;
    for (const entry of database.query(ENTRIES)) if (!this.#entriesAtBackup.has(String(entry))) this.lost.add(entry[0]);
    this.#leafOfIntent = new Map(database.query(INTENTS));
    this.#rememberedSizes = new Map(nodes.map((node) => [node, Number(node.remembered?.checkpoint.split("\n")[1])]));
    this.#exported = database.query("SELECT id, request, caller, status FROM transactions").map((row) => {
      const [id, request, caller, executionStatus] = row;
      return { id, transaction: JSON.parse(request), caller: { id: caller }, executionStatus };
    });
    database.restart(downMs);
    database.load(this.#backup);
    checkpoints.length = this.#checkpointsAtBackup;
  }

  sawIntent(node, id) {
    if (!this.awaitsOperator || !this.#leafOfIntent.has(id)) return;
    const remembered = (this.#leafOfIntent.get(id) ?? Number.POSITIVE_INFINITY) < this.#rememberedSizes.get(node);
    if (!remembered) this.excused.add(id);
  }

  async accept(gateway) {
    await gateway.acceptRestore(AUTHOR, "The disk was replaced.", this.#exported);
    this.#accepted = true;
    this.#world.checkpoints.length = this.#checkpointsAtBackup;
  }
}
