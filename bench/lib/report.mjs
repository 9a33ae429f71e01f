// Collects the figures, and prints them as Markdown tables.
function shown(value, unit) {
  const digits = value >= 100 || unit === "%" ? 0 : value >= 10 ? 1 : 2;
  const number = value.toLocaleString("en", { maximumFractionDigits: digits });
  return unit === "" || unit === "%" || unit === "×" ? number + unit : `${number} ${unit}`;
}

function table(head, rows) {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function createReport() {
  const systems = [];
  const targets = [];
  const figures = [];
  const add = (rows, row) => {
    rows.push(row);
    console.error(`  ${row.join(" | ")}`);
  };
  const against = (words, isMet) => (name, value, target, unit) =>
    add(targets, [
      name,
      shown(value, unit),
      `${words} ${shown(target, unit)}`,
      isMet(value, target) ? "met" : "**missed**",
    ]);
  const systemRows = [];

  return {
    systems,
    system(system) {
      systems.push(system);
      add(systemRows, [
        system.name,
        shown(system.perSecond, ""),
        shown(system.p99Ms, "ms"),
        shown(system.medianMs, "ms"),
      ]);
    },
    atLeast: against("at least", (value, target) => value >= target),
    atMost: against("at most", (value, target) => value <= target),
    figure: (name, value, unit) => add(figures, [name, shown(value, unit)]),
    toString: () =>
      [
        [["System", "Actions a second, 64 clients", "99th percentile, 64 clients", "Median, one client"], systemRows],
        [["Measure", "Measured", "Target", "Result"], targets],
        [["Measure", "Measured"], figures],
      ]
        .filter(([, rows]) => rows.length > 0)
        .map(([head, rows]) => table(head, rows))
        .join("\n\n"),
  };
}
