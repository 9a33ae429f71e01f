import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { z } from "zod";
import { requireNoTenant } from "../gateway/access.js";
import type { Gateway } from "../gateway/gateway.js";
import { type Route, route } from "./route.js";

export class Metrics {
  readonly #registry = new Registry();
  readonly #gauges = new Map<string, Gauge>();
  readonly #outcomes = new Counter({
    name: "counterfoil_requests_total",
    help: "Requests to act, by their error code, or else their status.",
    labelNames: ["outcome"],
    registers: [this.#registry],
  });
  readonly #durations = new Histogram({
    name: "counterfoil_request_duration_seconds",
    help: "From a request to act to its answer, the target's time included.",
    buckets: [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers: [this.#registry],
  });
  #watchingProcess = false;

  observe(outcome: string, seconds?: number): void {
    this.#outcomes.inc({ outcome });
    if (seconds !== undefined) this.#durations.observe(seconds);
  }

  route(gateway: Gateway, inFlight: () => number): Route {
    return route({
      method: "GET",
      url: "/metrics",
      summary: "Prometheus metrics. They cover all tenants, so they need a key without one.",
      audience: "caller",
      answer: z.string(),
      handle: async ({ caller, reply }) => {
        requireNoTenant(caller, "Metrics cover");
        await this.#sample(gateway, inFlight());
        reply.type(this.#registry.contentType);
        return this.#registry.metrics();
      },
    });
  }

  async #sample({ status, pause }: Gateway, inFlight: number): Promise<void> {
    // From the first scrape, so that a node nobody scrapes pays nothing for them.
    if (!this.#watchingProcess) collectDefaultMetrics({ register: this.#registry });
    this.#watchingProcess = true;

    const counts = await status.counts().catch(() => undefined);
    const { pauses, restoredBackup } = pause.read();
    this.#gauge("store_up", "1 if the database answered this scrape.").set(Number(counts !== undefined));
    this.#gauge("in_flight", "Requests that this node is working on.").set(inFlight);
    this.#gauge("held_writes", "Answers that this node holds until the database returns.").set(status.heldWrites());
    this.#gauge("pauses", "Pauses in force.").set(pauses.length);
    this.#gauge("restored_backup", "1 if this node found the database rewound.").set(Number(!!restoredBackup));
    const available = this.#gauge("connector_available", "0 while a connector's breaker is open.", ["connector"]);
    for (const each of status.connectors()) available.set({ connector: each.name }, Number(each.available));
    if (!counts) return;
    this.#gauge("needs_attention", "The length of the operators' list, up to 1,000.").set(counts.needsAttention);
    this.#gauge("awaiting_approval", "Requests that wait for approval, up to 1,000.").set(counts.awaitingApproval);
    this.#gauge("webhooks_waiting", "Webhooks that are not delivered yet.").set(counts.webhooksWaiting);
    this.#gauge("log_size", "Documents in the log.").set(counts.logSize);
  }

  #gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    const gauge =
      this.#gauges.get(name) ??
      new Gauge({ name: `counterfoil_${name}`, help, labelNames, registers: [this.#registry] });
    this.#gauges.set(name, gauge);
    return gauge;
  }
}
