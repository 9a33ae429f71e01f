import type { VNode } from "preact";
import type { Overview } from "../../../src/api/views.js";
import type { ExecutionStatus } from "../../../src/evidence/documents.js";
import { STATUSES } from "../ui/transaction";

const HOUR_MS = 3_600_000;
const ORDER = Object.keys(STATUSES) as ExecutionStatus[];

interface Column {
  label: string;
  counts: Partial<Record<ExecutionStatus, number>>;
  total: number;
}

/** Stacked bars, by the hour for one day and by the reader's day for more. The same figures are there as a table. */
export function Chart({ of, hours }: { of: Overview; hours: number }): VNode {
  const columns = columnsOf(of, hours);
  const top = roundUp(Math.max(...columns.map(({ total }) => total)));
  const isEmpty = columns.every(({ total }) => total === 0);
  const labelEvery = Math.ceil(columns.length / 4);
  const share = (part: number, whole: number): string => `${(part / whole) * 100}%`;
  return (
    <>
      <ul class="legend">
        {ORDER.map((status) => (
          <li key={status} class={STATUSES[status].tone}>
            <small>{STATUSES[status].label}</small>
            <strong>{columns.reduce((sum, { counts }) => sum + (counts[status] ?? 0), 0).toLocaleString()}</strong>
          </li>
        ))}
      </ul>
      <svg class="chart" role="img" aria-label="Transactions over time, by their present status">
        {[0, top / 2, top].map((value) => (
          <g key={value}>
            <line x2="100%" y1={share(top - value, top)} y2={share(top - value, top)} />
            <text y={share(top - value, top)} dx={-8} dy={4} text-anchor="end">
              {value.toLocaleString(undefined, { notation: "compact" })}
            </text>
          </g>
        ))}
        {columns.map(({ label, counts }, index) => {
          let stacked = 0;
          const present = ORDER.filter((status) => counts[status]);
          return (
            <g key={label} class="column">
              <title>
                {[label, ...present.map((status) => `${STATUSES[status].label}: ${counts[status]}`)].join("\n")}
              </title>
              <rect class="lane" x={share(index, columns.length)} width={share(1, columns.length)} height="100%" />
              {present.map((status) => {
                const count = counts[status] ?? 0;
                stacked += count;
                return (
                  <rect
                    key={status}
                    class={STATUSES[status].tone}
                    x={share(index + 0.17, columns.length)}
                    width={share(0.66, columns.length)}
                    y={share(top - stacked, top)}
                    height={share(count, top)}
                    rx={2}
                  />
                );
              })}
              {index % labelEvery === 0 && (
                <text x={share(index + 0.5, columns.length)} y="100%" dy={20} text-anchor="middle">
                  {label}
                </text>
              )}
            </g>
          );
        })}
        {isEmpty && (
          <text x="50%" y="30%" text-anchor="middle">
            No transactions in this period
          </text>
        )}
      </svg>
      {!isEmpty && <Figures columns={columns} />}
    </>
  );
}

function Figures({ columns }: { columns: Column[] }): VNode {
  return (
    <details>
      <summary>Show as a table</summary>
      <table>
        <thead>
          <tr>
            <th>Time</th>
            {ORDER.map((status) => (
              <th key={status}>{STATUSES[status].label}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {columns
            .filter(({ total }) => total > 0)
            .map(({ label, counts }) => (
              <tr key={label}>
                <th scope="row">{label}</th>
                {ORDER.map((status) => (
                  <td key={status}>{(counts[status] ?? 0).toLocaleString()}</td>
                ))}
              </tr>
            ))}
        </tbody>
      </table>
    </details>
  );
}

function columnsOf({ now, outcomes }: Overview, hours: number): Column[] {
  const format = new Intl.DateTimeFormat(
    undefined,
    hours > 24 ? { day: "numeric", month: "short" } : { timeStyle: "short" },
  );
  const columns = new Map<string, Column>();
  const columnAt = (time: number): Column => {
    const label = format.format(time);
    const column = columns.get(label) ?? { label, counts: {}, total: 0 };
    columns.set(label, column);
    return column;
  };
  const thisHour = Math.floor(Date.parse(now) / HOUR_MS);
  for (let hour = thisHour - hours + 1; hour <= thisHour; hour++) columnAt(hour * HOUR_MS);
  for (const { hour, status, count } of outcomes) {
    const column = columnAt(Date.parse(hour));
    column.counts[status] = (column.counts[status] ?? 0) + count;
    column.total += count;
  }
  return [...columns.values()];
}

/** To a round number whose half is whole too. */
function roundUp(most: number): number {
  const step = 2 * 10 ** Math.max(Math.floor(Math.log10(most / 2)), 0);
  return Math.max(Math.ceil(most / step) * step, 2);
}
