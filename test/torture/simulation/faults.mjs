/** Every kind of fault, and the two ways of choosing where one strikes: by chance, or by a plan. */

/** These can strike at any call to any port. */
export const PROCESS_FAULTS = ["killed before", "killed after", "paused before", "paused after"];

const ENDPOINT_FAULTS = ["refuses the connection", "hangs", "answers 500"];

export const PORT_FAULTS = {
  read: ["read fails", "read is half-open"],
  write: [
    "cannot begin",
    "error before commit",
    "commit reports an error",
    "commit lands after its error",
    "deadlock",
    "disk full",
    "half-open before commit",
    "half-open after commit",
    "paused holding locks",
  ],
  release: [
    "refuses the connection",
    "connects slowly",
    "loses the request",
    "gets the request late",
    "declines",
    "holds it",
    "acts and hangs",
    "acts and resets",
    "acts and redirects",
    "acts and answers 500",
    "acts and answers 409",
    "acts and answers garbage",
    "answers late",
  ],
  probe: ENDPOINT_FAULTS,
  facts: ENDPOINT_FAULTS,
  events: ENDPOINT_FAULTS,
  signer: ["down", "signs wrongly"],
  memory: ["cannot write"],
};

/** These strike between calls, or are made of several. */
const OTHER_FAULTS = [
  "store: restart",
  "store: older backup restored",
  "release: answers after a person resolved",
  "process: killed in recovery",
  "process: drained",
  "signer: outage",
  "signer: key rotated mid-request",
  "signer: key revoked mid-request",
  "clock: jumps forward",
  "clock: jumps back",
  "caller: duplicate races on two nodes",
  "caller: rushes a limit",
  "caller: id reused",
  "caller: disconnects",
  "approver: races on two nodes",
  "operator: is wrong",
];

export const ALL_FAULTS = [
  ...PROCESS_FAULTS.map((fault) => `process: ${fault}`),
  ...Object.entries(PORT_FAULTS).flatMap(([port, faults]) => faults.map((fault) => `${port}: ${fault}`)),
  ...OTHER_FAULTS,
];

/** The sweeper makes these calls all the time, mostly for nothing. */
export const POLLS = ["governance.read", "log.backlog", "log.head", "outbox.lease", "transactions.leaseDue"];

const RATES = {
  read: 0.03,
  write: 0.08,
  release: 0.45,
  probe: 0.3,
  facts: 0.04,
  events: 0.2,
  signer: 0.02,
  memory: 0.05,
};
const PROCESS_RATE = 0.006;

/** Each seed has its own strength and its own half of the faults: with all at once, little would get far. */
export function faultsByChance(chance) {
  const strength = chance.pick([0.3, 1, 1, 2]);
  const some = (faults) => faults.filter(() => chance.odds(0.6));
  const ofProcess = some(PROCESS_FAULTS);
  const ofPort = Object.fromEntries(Object.entries(PORT_FAULTS).map(([port, faults]) => [port, some(faults)]));
  return ({ port, name }) => {
    const weight = strength * (POLLS.includes(name) ? 0.2 : 1);
    if (chance.odds(weight * PROCESS_RATE * (port === "release" ? 8 : 1))) return chance.pick(ofProcess);
    return chance.odds(weight * RATES[port]) ? chance.pick(ofPort[port]) : undefined;
  };
}

/** `plan` lists `{ index, fault, forGood }`. A fault for good strikes every later call to that port too. */
export function faultsByPlan(plan) {
  const lasting = new Map();
  return (index, port) => {
    const planned = plan.find((each) => each.index === index);
    if (planned?.forGood) lasting.set(port, planned.fault);
    return planned?.fault ?? lasting.get(port);
  };
}
