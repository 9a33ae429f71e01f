/** An older backup put in the database's place, and what is still promised afterwards. */
import { AUTHOR } from "./deployment.mjs";

const ENTRIES = `SELECT id, entries.hash || (signature IS NULL), leaf_index
  FROM entries LEFT JOIN transactions USING (seq) LEFT JOIN log USING (seq, position)`;

export class Restore {
  /** The ids that changed after the backup. */
  lost = new Set();
  /** Those released before the operator came, by a node that remembered nothing that the restore lost. */
  excused = new Set();
  #world;
  #backup;
  #entriesAtBackup;
  #checkpointsAtBackup;
  #witnesses;
  #exported;
  #accepted = false;

  /** Takes the backup. */
  constructor(world) {
    this.#world = world;
    this.#backup = world.database.dump();
    this.#entriesAtBackup = new Set(world.database.query(ENTRIES).map(([, entry]) => entry));
    this.#checkpointsAtBackup = world.checkpoints.length;
  }

  get happened() {
    return this.#exported !== undefined;
  }

  get awaitsOperator() {
    return this.happened && !this.#accepted;
  }

  /** The operator is taken to have an export of the last moment. */
  putBack(downMs) {
    const { database, nodes, checkpoints } = this.#world;
    const lostEntries = database.query(ENTRIES).filter(([, entry]) => !this.#entriesAtBackup.has(entry));
    this.lost = new Set(lostEntries.flatMap(([id]) => id ?? []));
    // A document that the backup holds unsigned is signed again, and gives the same leaf, so the tree loses nothing.
    const gone = lostEntries.filter(([, entry]) => !this.#entriesAtBackup.has(`${entry.slice(0, -1)}1`));
    const firstLostLeaf = Math.min(...gone.flatMap(([, , leaf]) => leaf ?? []));
    this.#witnesses = nodes.filter(({ remembered }) => remembered?.checkpoint.split("\n")[1] > firstLostLeaf);
    this.#exported = database.query("SELECT id, request, caller, status FROM transactions").map((row) => {
      const [id, request, caller, executionStatus] = row;
      return { id, transaction: JSON.parse(request), caller: { id: caller }, executionStatus };
    });
    database.restart(downMs);
    database.load(this.#backup);
    checkpoints.length = this.#checkpointsAtBackup;
  }

  /** A node has committed an intent between the restore and the operator's word. */
  sawIntent(node, id) {
    if (!this.#witnesses.includes(node)) return void this.excused.add(id);
    const detail = `${node.name} admitted it, although the database did not extend the checkpoint that it remembered`;
    this.#world.broken.push({ promise: "fail closed", id, detail });
  }

  async accept(gateway) {
    const { recoveredIds } = await gateway.takeBack(AUTHOR, this.#exported ?? []);
    await gateway.acceptRestore(AUTHOR, "The disk was replaced.", recoveredIds);
    this.#accepted = true;
    this.#world.checkpoints.length = this.#checkpointsAtBackup;
  }
}
