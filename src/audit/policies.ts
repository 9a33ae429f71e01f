/** Decides a transaction again, under the revision that its decision names. */
import type { Decision, Transaction } from "../evidence/documents.js";
import { EvidenceError, ensure, quoted } from "../evidence/format.js";
import type { Definition } from "../evidence/governance-documents.js";
import { compileAction } from "../policy/action.js";
import type { Action, Ruling } from "../policy/types.js";

export class Policies {
  readonly #revisions = new Map<string, { definition: Definition; compiled: Map<string, Action> }>();

  add(revisionHash: string, definition: Definition): void {
    this.#revisions.set(revisionHash, { definition, compiled: new Map() });
  }

  /** Throws unless the decision names that revision's policy, and the rule that the policy arrives at. */
  decideAgain({ action: name, target, parameters }: Transaction, decision: Decision): Ruling {
    const action = this.#action(decision.revisionHash, name);
    const { policy } = action.definition;
    ensure(
      decision.policyContentHash === action.policyContentHash &&
        decision.policyName === policy.name &&
        decision.policyVersion === policy.version,
      "the decision names another policy than its revision gives the action",
    );

    const { signals, caller, repeatOf } = decision;
    const claimed = claimedSignals(action, decision);
    const fault = action.requestFault({ target, parameters, signals: claimed });
    if (fault) throw new EvidenceError(`the request does not fit the action's schema: ${quoted(fault)}`);

    const now = Date.parse(decision.decidedAt);
    ensure(Number.isFinite(now), "the decision has no time");
    const ruling = action.decide({ target, parameters, signals, caller, repeatOf, now });
    if (ruling.rule !== decision.rule) {
      throw new EvidenceError(`decided again, it meets the rule ${quoted(ruling.rule)}, not ${quoted(decision.rule)}`);
    }
    return ruling;
  }

  #action(revisionHash: string, name: string): Action {
    const revision = this.#revisions.get(revisionHash);
    ensure(revision, "the decision names a revision that is not earlier in the log");
    const { definition, compiled } = revision;
    return compiled.getOrInsertComputed(name, () => {
      const actionDefinition = Object.hasOwn(definition.actions, name) && definition.actions[name];
      ensure(actionDefinition, `the decision's revision has no action ${quoted(name)}`);
      return compileAction(name, actionDefinition);
    });
  }
}

/** The caller's claims. Throws if the decision says that a signal came from elsewhere than the revision requires. */
function claimedSignals({ definition }: Action, { signals, signalOrigins }: Decision): Decision["signals"] {
  const claims = Object.entries(signals).filter(([name]) => {
    const origin = signalOrigins[name];
    const source = origin?.from === "SOURCE" ? origin.source : undefined;
    if (!origin || source !== definition.signals[name]?.source) {
      throw new EvidenceError(`the signal ${quoted(name)} did not come from where its revision says`);
    }
    return source === undefined;
  });
  return Object.fromEntries(claims);
}
