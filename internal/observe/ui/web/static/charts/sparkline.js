import { svg } from "../lib/dom.js";
import { most } from "../lib/format.js";

// sparkline draws a series from zero up to its highest value.
export function sparkline(values) {
  if (values.length < 2) return "";
  const top = most(values, (v) => v) || 1;
  const points = values.map((v, i) => `${(90 * i) / (values.length - 1)},${21 - (19 * v) / top}`).join(" ");
  return svg("svg.sparkline", { width: 90, height: 22, "aria-hidden": "true" },
    svg("polygon", { points: `0,22 ${points} 90,22` }), svg("polyline", { points }));
}
