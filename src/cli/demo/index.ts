import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { enrolmentLink } from "../../server/console/enrolment.js";
import { aborted, stopSignal } from "../stop-signal.js";
import { print } from "../terminal.js";
import { ACTION, type Stage, withStage } from "./stage.js";
import { refund, SCENES, say } from "./story.js";

const USUAL_PORT = 7800;
const ANY_PORT = 0;
/** So that someone who watches can follow. */
const BETWEEN_SCENES_MS = 400;

export async function demo({ once, port }: { once?: boolean; port?: number }): Promise<void> {
  const stop = stopSignal("SIGHUP");
  const ports = port !== undefined ? [port] : once ? [ANY_PORT] : [USUAL_PORT, ANY_PORT];
  await using dir = await mkdtempDisposable(join(tmpdir(), "counterfoil-demo-"));
  await withStage(dir.path, ports, async (stage) => {
    print(
      "A shop lets an AI agent refund orders, through Counterfoil.",
      "The gateway is real. The payment provider is a sandbox, so no money moves.",
    );
    for (const [index, [title, play]] of SCENES.entries()) {
      if (process.stdout.isTTY) await sleep(BETWEEN_SCENES_MS);
      stop.throwIfAborted();
      print("", `${index + 1}. ${title}`);
      await play(stage);
    }
    if (once) return;
    await handOver(stage);
    await aborted(stop);
  });
}

/** The story's agent has used up its daily limit, so the reader gets an agent of their own. */
async function handOver({ url, gateway, provider, addCaller }: Stage): Promise<void> {
  const { apiKey, client } = await addCaller({ name: "your-agent", actions: [ACTION] });
  const waiting = await client.execute(refund("refund-3001", "ORD-3001", 240_000, "The wrong size was sent"));
  provider.loseNextAnswer({ orderId: "ORD-3002", holdProbes: true });
  const unknown = await client.execute(refund("refund-3002", "ORD-3002", 65_000, "It never arrived"));
  const body = JSON.stringify(refund("my-first-refund", "ORD-5001", 50_000));

  print("", `Your turn. The gateway goes on serving at ${url}`);
  say(
    waiting.waitingFor === "APPROVAL" && unknown.executionStatus === "UNKNOWN",
    "One refund waits for approval, and one is UNKNOWN. See them in the console, as the store manager:",
  );
  print(
    "",
    await enrolmentLink(gateway, "store-manager"),
    "",
    "   Refund ₹500 yourself. Send it twice, and it is still paid once:",
    "",
    `curl ${url}/execute -H 'Authorization: Bearer ${apiKey}' -H 'Content-Type: application/json' -d '${body}'`,
    "",
    "Press Ctrl-C to stop. The demo then removes its files.",
  );
}
