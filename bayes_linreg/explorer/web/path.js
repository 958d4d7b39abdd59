// Three charts along log λ: the ridge path, the evidence and the leave-one-out error.

import { bestPenalty, clamp, dot, linspace, logEvidence, rank, ridge } from "./maths.js";
import { cached } from "./model.js";
import { textWidth } from "./names.js";
import { chart, disc, extent, format, label, path, superscript } from "./svg.js";

/**
 * @import { Curve } from "./maths.js"
 * @import { Model, Regression } from "./model.js"
 * @import { Chart, Range, Shape, Size } from "./svg.js"
 */

// In rem. The slider for λ in page.css has the same, so that its thumb lies under the cursor.
const [RIGHT, LEFT] = [0.9, 2.8];

/** @type {(data: Regression, axis: Range) => {grid: number[], weights: number[][]}} */
const pathOf = cached((data, axis) => {
  const grid = linspace(...axis, 81);
  const fits = grid.map((t) => ridge(data.spectrum, 10 ** t));
  return { grid, weights: data.weights.map((c) => fits.map((w) => dot(c, w))) };
});

/** @type {(data: Regression, size: Size, axis: Range, low: number, high: number) => {area: Chart, lines: string[]}} */
const pathChart = cached((data, size, axis, low, high) => {
  const { grid, weights } = pathOf(data, axis);
  const area = chart(size, [1.6, RIGHT, 0.3, LEFT], axis, [low, high]);
  return { area, lines: weights.map((values) => area.line(grid, (k) => values[k])) };
});

/** @type {(curve: Curve, axis: Range) => number[]} */
const tabulate = (curve, axis) => linspace(...axis, 121).map((t) => curve(10 ** t));
const errorsAlong = cached(tabulate);

/** @type {(data: Regression, noiseSd: number) => number} */
export const bestByEvidence = cached((data, noiseSd) =>
  bestPenalty(data.spectrum, (penalty) => logEvidence(data.spectrum, noiseSd, penalty)),
);

/** @type {(area: Chart) => number[]} */
function decades({ xRange: [low, high], left, right, rem }) {
  const step = Math.ceil(((high - low) * 2.8 * rem) / (right - left));
  return linspace(low, high, high - low + 1)
    .map(Math.round)
    .filter((power) => power % step === 0);
}

/** @type {(model: Model, size: Size, axis: Range) => Shape[]} */
export function pathView({ table, data, usual, map, pair, penalty }, size, axis) {
  const { weights } = pathOf(data, axis);
  const shown = [...map.keys()].slice(Number(table.intercept));
  // Show the whole path, unless its ML end would dwarf the weights of a sensible fit.
  const reach = 8 * Math.max(...shown.map((j) => Math.abs(usual.map[j].mean) + usual.map[j].sd));
  const values = shown.flatMap((j) => [
    clamp(Math.min(usual.ml[j].mean, ...weights[j]), -reach, reach),
    clamp(Math.max(usual.ml[j].mean, ...weights[j]), -reach, reach),
    map[j].mean,
  ]);
  const { area, lines } = pathChart(data, size, axis, ...extent([0, ...values], 0.08));
  const x = area.x(Math.log10(penalty));
  const chosen = pair.filter((j) => shown.includes(j)).sort((a, b) => map[b].mean - map[a].mean);
  const others = shown.filter((j) => !pair.includes(j));
  /** @type {(js: number[], r: number) => string} */
  const marks = (js, r) => js.map((j) => disc(x, area.y(map[j].mean), r * size.rem)).join("");
  const share = (x - area.left) / (area.right - area.left);
  return [
    area.verticals("grid", decades(area)),
    ...area.yAxis("weight"),
    area.clipped([
      area.horizontals("zero", [0]),
      ...shown.map((j) => path(pair.includes(j) ? "chosen" : "others", lines[j])),
    ]),
    area.verticals("cursor", [Math.log10(penalty)]),
    path("others dots", marks(others, 0.17)),
    path("current", marks(chosen, 0.33)),
    // The higher weight is named above its dot, and the lower below.
    ...chosen.map((j, k) => {
      const y = Math.min(area.y(map[j].mean) + (k ? 0.7 : -0.7) * size.rem, area.bottom - 0.2 * size.rem);
      // Curves run towards zero, which leaves one side of the dot free.
      const right = share < 0.3 || (share < 0.7 && map[j].mean * (k ? -1 : 1) >= 0);
      const width = 0.8 * size.rem * textWidth(data.shortNames[j]);
      const start = right ? x + 0.5 * size.rem : x - 0.5 * size.rem - width;
      return label("chosen", clamp(start, area.left, size.width - width), y, data.shortNames[j]);
    }),
  ];
}

/**
 * A score along λ, with a ring at its best. `height` maps it to a scale on which higher is better,
 * and the view reaches `depth` below the top, or as far as the current value.
 * @param {{curve: Curve, scores: number[], best: number, height: (score: number) => number, depth: number, sign: number}} score
 * @param {number} penalty
 * @param {Size} size
 * @param {Range} axis
 * @param {number} bottom
 */
function scoreView({ curve, scores, best, height, depth, sign }, penalty, size, axis, bottom) {
  const grid = linspace(...axis, scores.length);
  const heights = scores.map(height);
  const [now, top] = [height(curve(penalty)), Math.max(...heights)];
  const floor = Math.max(Math.min(...heights), Math.min(top - depth, now - 0.1 * (top - now)));
  const range = extent([sign * Math.min(floor, top - 1e-3 * depth), sign * top], 0.14);
  const area = chart(size, [0.1, RIGHT, bottom, LEFT], axis, range);
  /** @type {(at: number, r: number) => string} */
  const mark = (at, r) => disc(area.x(Math.log10(at)), area.y(sign * height(curve(at))), r * size.rem);
  const line = area.line(grid, (k) => sign * heights[k]);
  const shapes = [
    area.verticals("grid", decades(area)),
    area.clipped([path("score", line), path("best", best > 0 && best < Infinity ? mark(best, 0.48) : "")]),
    area.verticals("cursor", [Math.log10(penalty)]),
    path("current", mark(penalty, 0.33)),
  ];
  return { area, shapes };
}

/** @type {(size: Size, text: string) => Shape} */
const message = ({ width, height, rem }, text) =>
  label("tick middle", (width + LEFT * rem) / 2, Math.min(height / 2, 2 * rem), text);

/** @type {(model: Model, size: Size, axis: Range) => Shape[]} */
export function evidenceView({ data, state: { noiseSd }, penalty }, size, axis) {
  if (!rank(data.spectrum))
    return [message(size, data.spectrum.nRows ? "These data say nothing about λ." : "This needs some points.")];
  /** @type {Curve} */
  const curve = (at) => logEvidence(data.spectrum, noiseSd, at);
  const best = bestByEvidence(data, noiseSd);
  const score = { curve, scores: tabulate(curve, axis), best, height: Number, depth: 20, sign: 1 };
  const { area, shapes } = scoreView(score, penalty, size, axis, 0.2);
  return [...area.yAxis(), ...shapes];
}

/** @type {(model: Model, size: Size, axis: Range) => Shape[]} */
export function errorView({ data, usual, penalty }, size, axis) {
  const frame = chart(size, [0.1, RIGHT, 1.3, LEFT], axis, [0, 1]);
  const labels = decades(frame).map((t) => {
    const text = Math.abs(t) < 3 ? format(10 ** t) : `10${superscript(t)}`;
    return label("tick middle", frame.x(t), frame.bottom + 0.8 * size.rem, text);
  });
  const curve = data.leaveOneOut;
  if (!curve) return [message(size, "This needs two points."), ...labels];
  const tiny = 1e-24 * usual.noiseSd ** 2;
  if (curve(10 ** axis[1]) < tiny) return [message(size, "The fit is exact at every λ."), ...labels];
  /** @type {(error: number) => number} */
  const height = (error) => -Math.log10(Math.max(error, tiny));
  const score = { curve, scores: errorsAlong(curve, axis), best: data.bestByLeaveOneOut, height, depth: 1.5, sign: -1 };
  const { area, shapes } = scoreView(score, penalty, size, axis, 1.3);
  // The scale is logarithmic, so label its two ends.
  const digits = clamp(Math.ceil(1.5 - Math.log10(area.yRange[1] - area.yRange[0])), 2, 5);
  const limits = extent(area.yRange, -0.11).map((t) => area.yTick(t, format(10 ** t, digits)));
  return [...shapes, ...limits, ...labels];
}
