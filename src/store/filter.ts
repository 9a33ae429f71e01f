/** A filter as a WHERE clause that stays on a fitting index, with or without statistics. */
import type { Page, RowFilter } from "../gateway/ports/store.js";
import type { Value } from "./database.js";

/** Where the filter's index is not in the order of `seq`, its rows are sorted. The planner would rather walk the table. */
export function orderClause({ search, targetKey, states = [] }: RowFilter, { order }: Page): string {
  const sorted = search || targetKey !== undefined || (states.length > 1 && !states.includes("FINALIZED"));
  return `ORDER BY ${sorted ? "seq + 0" : "seq"} ${order === "oldest" ? "ASC" : "DESC"}`;
}

export function whereClause(filter: RowFilter, page?: Page): { where: string; values: Value[] } {
  const { search, targetKey, attentionBy, waitingFor, states, createdFrom, createdBefore } = filter;
  const terms: string[] = [];
  const values: Value[] = [];
  const bind = (value: Value): string => `$${values.push(value)}`;

  // Filters come narrowest first. The first gets its index, and the columns of the rest are hidden from the planner.
  let indexed = false;
  const column = (name: string): string => {
    const hidden = indexed;
    indexed = true;
    return hidden ? `${name} || ''` : name;
  };

  if (search) terms.push(`(id = ${bind(search.id)} OR ${column("target_key")} = ${bind(search.targetKey)})`);
  if (targetKey !== undefined) terms.push(`${column("target_key")} = ${bind(targetKey)}`);
  if (attentionBy !== undefined) {
    terms.push(`attention_at <= ${bind(attentionBy)}`);
    indexed = true;
  }

  // A partial index is used only by a query that repeats its condition.
  if (states?.length === 0) terms.push("FALSE");
  else if (states) {
    const list = states.map(bind).join(", ");
    const rare = !states.includes("FINALIZED");
    terms.push(rare ? `${column("state")} IN (${list}) AND state <> 'FINALIZED'` : `state IN (${list})`);
  }
  // Only a pending row waits for something, so one index serves both filters.
  const status = filter.status ?? (waitingFor && "PENDING");
  if (status === "EXECUTED") terms.push("status = 'EXECUTED'");
  else if (status) {
    const name = column("status");
    terms.push(`${name} = ${bind(status)} AND ${name} <> 'EXECUTED'`);
  }
  if (waitingFor) terms.push(`waiting_for = ${bind(waitingFor)}`);

  // The indexes of these three carry each other's columns, so none hides another.
  const narrowed = indexed;
  for (const name of ["caller", "tenant", "action"] as const) {
    const value = filter[name];
    if (value !== undefined) terms.push(`${narrowed ? column(name) : name} = ${bind(value)}`);
    indexed ||= value !== undefined;
  }

  const period = [
    ...(createdFrom === undefined ? [] : [`>= ${bind(createdFrom)}`]),
    ...(createdBefore === undefined ? [] : [`< ${bind(createdBefore)}`]),
  ];
  if (page) {
    // Pages go by `seq`, which only roughly follows the time. So the period's index gives the stretch to walk.
    const inPeriod = `FROM transactions WHERE ${period.map((test) => `created_at ${test}`).join(" AND ")}`;
    if (createdFrom !== undefined) terms.push(`seq >= (SELECT min(seq + 0) ${inPeriod})`);
    if (createdBefore !== undefined) terms.push(`seq <= (SELECT max(seq + 0) ${inPeriod})`);
    if (page.after !== undefined) terms.push(`seq ${page.order === "oldest" ? ">" : "<"} ${bind(page.after)}`);
  }
  terms.push(...period.map((test) => `${page || indexed ? "created_at + 0" : "created_at"} ${test}`));

  return { where: terms.length > 0 ? `WHERE ${terms.join(" AND ")}` : "", values };
}
