/** Agents, a manager and a target that between them reach every outcome. */
import { setTimeout as sleep } from "node:timers/promises";
import { NEEDS_APPROVAL, refund } from "./cluster.mjs";
import { dropAnswer } from "./support.mjs";

const AGENTS = 6;
const REQUESTS_TO_AN_ACCOUNT = 25;

export const LIMITS = [{ id: "budget", per: "parameters.account", sum: "parameters.amount", max: 1000 }];

/** The target acts at once and answers a moment later, so that most kills find a release in flight. */
export function misbehave(cluster, chance) {
  cluster.target.onRelease = async (call) => {
    const answer = cluster.act(call, chance.odds(0.08) ? "FAILED" : "EXECUTED", chance.odds(0.9));
    await sleep(chance.between(0, 120));
    if (chance.odds(0.03)) return dropAnswer(call);
    if (chance.odds(0.01)) return undefined;
    if (!chance.odds(0.03)) return answer;
    cluster.outcomes.get(call.id).answersProbes = true;
    return { status: "PENDING" };
  };
}

/** Returns the function that ends it, which resolves to the number of actions asked for. */
export function startTraffic(cluster, chance) {
  const requests = [];
  let running = true;
  const listening = () => cluster.nodes.filter((node) => node.url);
  const anyNode = () => chance.pick(listening());

  function nextRequest() {
    const earlier = chance.pick(requests.slice(-30));
    const amount = chance.pick([20, 40, 60, 60, 80, 100, NEEDS_APPROVAL, 5000]);
    const request = refund({ amount, account: `account-${Math.floor(requests.length / REQUESTS_TO_AN_ACCOUNT)}` });
    if (earlier && chance.odds(0.15)) {
      request.target = earlier.target;
      if (chance.odds(0.4)) request.repeatOf = earlier.businessTransactionId;
    }
    requests.push(request);
    return request;
  }

  async function act(request) {
    const copies = chance.odds(0.1) ? 2 : 1;
    const [{ status, body }] = await Promise.all(
      Array.from({ length: copies }, () => cluster.execute(request, anyNode())),
    );
    if (body?.waitingFor === "APPROVAL") {
      const verb = chance.odds(0.8) ? "approve" : "reject";
      await cluster.decide(request.businessTransactionId, verb, [anyNode(), anyNode()]);
    }
    return status !== undefined && status !== 503;
  }

  async function agent() {
    let unanswered;
    while (running) {
      await sleep(chance.between(10, 60));
      if (!anyNode()) continue;
      const request = unanswered ?? nextRequest();
      unanswered = (await act(request)) || chance.odds(0.2) ? undefined : request;
      if (!chance.odds(0.02)) continue;
      const { status, body } = await cluster.http("/log/checkpoint", { node: anyNode() });
      if (status === 200) cluster.checkpoints.add(body);
    }
  }

  const agents = Array.from({ length: AGENTS }, agent);
  return async () => {
    running = false;
    await Promise.all(agents);
    return requests.length;
  };
}
