const ROW = 30;
const LABELS = 180;
const BARS = 210;
const PANEL = BARS + 70;

/** Two bar charts in one SVG, legible on a light or a dark page. */
export function chartOf(systems) {
  const panel = (left, title, key, format) => {
    const longest = Math.max(...systems.map((system) => system[key]));
    const bars = systems.map((system, index) => {
      const [y, width] = [36 + index * ROW, Math.round((BARS * system[key]) / longest)];
      const fill = system.name.startsWith("Counterfoil") ? "#1f8a70" : "#9aa4ae";
      return `<rect x="${left}" y="${y}" width="${width}" height="20" rx="3" fill="${fill}"/>
<text x="${left + width + 6}" y="${y + 15}">${format(system[key])}</text>`;
    });
    return [`<text x="${left}" y="20" font-weight="600">${title}</text>`, ...bars];
  };
  const size = `width="${LABELS + 2 * PANEL}" height="${44 + systems.length * ROW}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} role="img" font-family="sans-serif" font-size="13" fill="#737d87">`,
    "<title>Throughput and latency of Counterfoil and its peers</title>",
    ...systems.map(
      ({ name }, index) => `<text x="${LABELS - 10}" y="${51 + index * ROW}" text-anchor="end">${name}</text>`,
    ),
    ...panel(LABELS, "Actions a second, 64 clients", "perSecond", (value) => Math.round(value).toLocaleString("en")),
    ...panel(LABELS + PANEL, "Median latency, one client", "medianMs", (value) => `${value.toFixed(2)} ms`),
    "</svg>\n",
  ].join("\n");
}
