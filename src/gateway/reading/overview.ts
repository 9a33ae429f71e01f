/** The state of the deployment at a glance, for the console and for metrics. */
import { storeUnavailable } from "../../api/errors.js";
import type { ConnectorHealth, Overview } from "../../api/views.js";
import { isObject } from "../../evidence/format.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { Action, Limit } from "../../policy/types.js";
import { requireHuman, scopeOf } from "../access.js";
import type { Context } from "../context.js";
import { pauseViewOf } from "../governance/pause.js";
import type { Breaker } from "../path/breaker.js";
import type { Row, RowFilter } from "../ports/store.js";
import { iso } from "../timing/database-time.js";
import { policyInputOf } from "./queries.js";

const HOUR_MS = 3_600_000;
const COUNT_UP_TO = 1_000;
const RECENT_ROWS = 300;
const TOTALS_SHOWN = 5;
/** A limit's `per` can be a caller's text of any length. */
const LONGEST_OWNER_SHOWN = 512;

export interface Health {
  needsAttention: number;
  awaitingApproval: number;
  webhooksWaiting: number;
  logSize: number;
}

export async function overviewFor(context: Context, person: Caller, hours: number): Promise<Overview> {
  requireHuman(person);
  const now = context.time.now();
  const scope = scopeOf(person);
  const from = (Math.floor(now / HOUR_MS) - hours + 1) * HOUR_MS;
  const [tallies, waiting, limits] = await Promise.all([
    context.store.transactions.tallies(from, scope.tenant),
    countWaiting(context, scope),
    limitUsage(context, scope),
  ]).catch(storeUnavailable);
  return {
    now: iso(now),
    outcomes: tallies.filter(({ count }) => count > 0).map((tally) => ({ ...tally, hour: iso(tally.hour) })),
    ...waiting,
    actions: [...(context.governance.state.revision?.actions.keys() ?? [])],
    limits,
    connectors: connectorHealth(context),
    ...pauseViewOf(context),
  };
}

export async function health(context: Context): Promise<Health> {
  const { store } = context;
  const [waiting, webhooksWaiting, { size }] = await Promise.all([
    countWaiting(context, {}),
    store.outbox.size(),
    store.log.head(),
  ]);
  return { ...waiting, webhooksWaiting, logSize: size };
}

export function connectorHealth({ connectors, breakers, time, clock }: Context): ConnectorHealth[] {
  return [...connectors].map(([name, { type }]) => {
    const { open, unknownsInARow, answeredAt } = breakers.get(name) as Breaker;
    const lastAnswerAt = answeredAt === undefined ? undefined : iso(time.now() - (clock.monotonic() - answeredAt));
    return { name, type, available: !open, unknownsInARow, lastAnswerAt };
  });
}

async function countWaiting(
  { store, time }: Context,
  scope: RowFilter,
): Promise<Pick<Health, "needsAttention" | "awaitingApproval">> {
  const [needsAttention, awaitingApproval] = await Promise.all([
    store.transactions.count({ ...scope, attentionBy: time.now() }, COUNT_UP_TO),
    store.transactions.count({ ...scope, status: "PENDING", waitingFor: "APPROVAL" }, COUNT_UP_TO),
  ]);
  return { needsAttention, awaitingApproval };
}

async function limitUsage(context: Context, scope: RowFilter): Promise<Overview["limits"]> {
  const byMeter = new Map<string, [Action, Limit]>();
  const actions = [...(context.governance.state.revision?.actions.values() ?? [])];
  for (const action of actions) {
    for (const limit of action.limits) byMeter.set(limit.meter, [action, limit]);
  }
  if (byMeter.size === 0) return [];
  const recent = await context.store.transactions.list(scope, { order: "newest", limit: RECENT_ROWS });
  return Promise.all(
    [...byMeter.values()].map(async ([{ definition }, limit]) => {
      const { sum, per, window } = definition.policy.limits?.find(({ id }) => id === limit.id) ?? {};
      const currency = soleCurrency(actions.filter(({ limits }) => limits.some(({ meter }) => meter === limit.meter)));
      return {
        policy: definition.policy.name,
        id: limit.id,
        sum,
        per,
        window,
        usage: await usageOf(context, limit, recent, currency),
      };
    }),
  );
}

/** A total does not record its currencies, so it has one only if the actions that add to it accept no other. */
function soleCurrency(actions: Action[]): string | undefined {
  const accepted = actions.flatMap(({ definition: { parameters } }) => {
    const schema = isObject(parameters.properties) && parameters.properties.currency;
    if (!isObject(schema)) return [undefined];
    return Array.isArray(schema.enum) ? schema.enum : [schema.const];
  });
  const [first] = accepted;
  return typeof first === "string" && accepted.every((each) => each === first) ? first : undefined;
}

/** A total is stored under a hash, so its name and its maximum come from the latest transaction that drew on it. */
async function usageOf(
  { store }: Context,
  limit: Limit,
  recent: Row[],
  currency: string | undefined,
): Promise<Overview["limits"][number]["usage"]> {
  const latestByKey = new Map<string, string>();
  for (const { id, charges } of recent.toReversed()) {
    for (const { meter, key } of charges) if (meter === limit.meter) latestByKey.set(key, id);
  }
  const totals = await store.transactions.totals(
    [...latestByKey.keys()].map((key) => ({ key, windowMs: limit.windowMs })),
  );
  const fullest = [...totals].sort(([, a], [, b]) => b - a).slice(0, TOTALS_SHOWN);
  const examples = await store.transactions.load(fullest.map(([key]) => latestByKey.get(key) as string));
  return examples.flatMap((stored, index) => {
    const input = policyInputOf(stored);
    try {
      const per = limit.measure(input).per.slice(0, LONGEST_OWNER_SHOWN).toWellFormed();
      const usage = { per, used: fullest[index]?.[1] ?? 0, max: limit.max(input) };
      return [{ ...usage, currency: input.parameters.currency === currency ? currency : undefined }];
    } catch {
      // It was erased, and with it what the maximum came from.
      return [];
    }
  });
}
