// Every weight's 95% interval, beside ML's.

import { clamp } from "./maths.js";
import { Z95 } from "./model.js";
import { textWidth } from "./names.js";
import { valuesToShow } from "./pair.js";
import { chart, diamond, disc, format, label, path, ticks } from "./svg.js";

/**
 * @import { Normal } from "./maths.js"
 * @import { Model } from "./model.js"
 * @import { Shape, Size } from "./svg.js"
 */

export const MOST_NAMED = 41; // 40 columns and an intercept

/**
 * The chart's height in rem. Rows close up as their number grows, but keep room for a name.
 * @type {(count: number) => number}
 */
export function intervalHeight(count) {
  const compact = Math.min(1.3 + 1.5 * count, 12.5);
  return count > MOST_NAMED ? compact : Math.max(compact, 1.6 + 0.95 * count);
}

/** @type {(model: Model, size: Size) => Shape[]} */
export function intervalView(model, size) {
  const { table, data, usual, map, ml, pair } = model;
  const { rem, width } = size;
  const first = Number(table.intercept);
  const nameWidth = 0.8 * Math.max(...data.shortNames.map(textWidth));
  // The intercept is in other units, so it stands above the axis of the other weights.
  const area = chart(size, [1.1 + 1.1 * first, 4.6, 0.2, nameWidth + 0.8], [-1, 1], [map.length, first]);
  const roomy = map.length <= MOST_NAMED;
  const [gap, r] = [Math.min(0.19 * area.yScale, 0.3 * rem), clamp(0.2 * area.yScale, 1.2, 0.27 * rem)];
  const reaches = map.map((_, j) => Math.max(...valuesToShow(model, j, Z95).map(Math.abs)));
  const widest = Math.max(...reaches.slice(first));
  const outer = Math.max(...ticks([0, 0.9 * widest], 2));
  const marks = usual.oneAxis ? [-outer, 0, outer] : [0];

  let lastLabel = -Infinity;
  const rows = map.flatMap((weight, j) => {
    const reach = usual.oneAxis && j >= first ? widest : reaches[j];
    const y = j < first ? 0.6 * rem : area.y(j + 0.5);
    /** @type {(value: number) => number} */
    const x = (value) => area.x(clamp(value / reach, -1, 1));
    /** @type {(kind: string, normal: Normal, at: number, mark: typeof disc) => Shape[]} */
    function interval(kind, { mean, sd }, at, mark) {
      const look = `${kind} interval${roomy ? "" : " crowd"}`;
      if (sd === Infinity) return [path(`${look} flat`, `M${area.left},${at}H${area.right}`)];
      const ends = [mean - Z95 * sd, mean + Z95 * sd];
      // An arrowhead marks an end that lies beyond the axis.
      const beyond = ends.filter((end) => Math.abs(end) > 1.001 * reach);
      const arrows = beyond.map(
        (end) => `M${x(end)},${at}m${-r * Math.sign(end)},${-r}L${x(end)},${at}l${-r * Math.sign(end)},${r}`,
      );
      return [
        path(look, `M${x(ends[0])},${at}H${x(ends[1])}${arrows.join("")}`),
        path(`${kind} mark crowd`, Math.abs(mean) <= reach ? mark(x(mean), at, r) : ""),
      ];
    }
    const shapes = [...interval("ml", ml[j], y - gap, diamond), ...interval("map", weight, y + gap, disc)];
    if (!roomy && !pair.includes(j)) return shapes;
    const kind = pair.includes(j) ? "chosen end" : "name end";
    lastLabel = Math.max(y, lastLabel + 0.8 * rem);
    return [
      ...shapes,
      label(kind, area.left - 0.7 * rem, lastLabel, data.shortNames[j]),
      label(`${kind} value`, width, lastLabel, weight.sd < Infinity ? format(weight.mean) : "flat"),
    ];
  });
  return [
    path("grid", marks.map((value) => `M${area.x(value / widest)},${area.top}V${area.bottom}`).join("")),
    path("zero", `M${area.x(0)},0V${area.bottom}`),
    ...marks.map((value) => label("tick middle", area.x(value / widest), area.top - 0.5 * rem, format(value))),
    ...rows,
  ];
}
