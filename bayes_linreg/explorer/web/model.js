// From the state to the numbers that the views draw.

import { basisOf } from "./basis.js";
import { decompose } from "./decompose.js";
import { bestPenalty, combination, draw, interpolate, marginal, posterior, unitVector } from "./maths.js";
import { shortNames } from "./names.js";
import { scenes } from "./state.js";

/**
 * @import { Curve, Normal, Spectrum } from "./maths.js"
 * @import { Point, State, Table } from "./state.js"
 * @typedef {ReturnType<typeof regression>} Regression
 * @typedef {ReturnType<typeof solve>} Model
 */

export const Z95 = 1.959963984540054;
const NAME_ROOM = 11; // em, beside an interval or a path

/**
 * Remember the last result, for as long as the arguments stay the same.
 * @type {<A extends unknown[], R>(compute: (...args: A) => R) => (...args: A) => R}
 */
export function cached(compute) {
  /** @type {{args: unknown[], result: ReturnType<typeof compute>} | undefined} */
  let last;
  return (...args) => {
    if (!last || args.some((value, k) => value !== last?.args[k])) {
      last = { args, result: compute(...args) };
    }
    return last.result;
  };
}

// The same standard normal numbers at every redraw: Lehmer's generator, then Box and Muller.
let seed = 987654321;
function uniform() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}
const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
const NORMALS = Array.from({ length: 10 }, () => Array.from({ length: 101 }, normal));

/**
 * All that follows from the data alone, whatever σ and s are.
 * @param {Table} table
 * @param {string} kind
 * @param {number} size
 * @param {Point[] | null} edited
 * @param {number | null} seen
 */
function regression(table, kind, size, edited, seen) {
  const { input, summary, intercept } = table;
  const basis = input && basisOf(table, input, kind, size);
  const labels = basis?.names ?? table.names;
  /** @type {Point[]} */
  const points = edited ?? table.y.map((y, i) => [table.X[i][0], y, table.weights[i]]);
  const used = points.slice(0, seen ?? Infinity);
  const X = basis ? used.map(([x]) => basis.row(x)) : table.X;

  /** @type {{spectrum: Spectrum, leaveOneOut: Curve}} */
  const { spectrum, leaveOneOut } = summary
    ? {
        spectrum: summary.spectrum,
        leaveOneOut: (penalty) => interpolate(summary.logPenalties, summary.errors ?? [], Math.log(penalty)),
      }
    : decompose(
        labels.map((_, j) => X.map((row) => row[j])),
        used.map((point) => point[1]),
        used.map((point) => point[2]),
        intercept,
      );
  // With no points a flat intercept is undetermined, so the curves are pinned to the view's centre.
  const improper = intercept && used.length === 0;
  if (improper && basis) {
    spectrum.xMean = basis.row((input.range[0] + input.range[1]) / 2);
    spectrum.yMean = (Math.min(...table.y) + Math.max(...table.y)) / 2;
  }

  const d = labels.length;
  const names = intercept ? ["intercept", ...labels] : labels;
  const weights = labels.map((_, j) => combination(spectrum, unitVector(d, j), 0));
  return {
    basis,
    points,
    spectrum,
    improper,
    names,
    shortNames: shortNames(names, NAME_ROOM),
    // Each weight, and the fit at each row, as a combination of the coordinates.
    weights: intercept ? [combination(spectrum, unitVector(d, -1), 1), ...weights] : weights,
    rows: basis ? [] : X.map((row) => combination(spectrum, row, 1)),
    leaveOneOut: spectrum.nRows > 1 ? leaveOneOut : null,
    bestByLeaveOneOut: spectrum.nRows > 1 ? bestPenalty(spectrum, (penalty) => -leaveOneOut(penalty)) : NaN,
  };
}

/**
 * Whether weights are near enough in size to share a scale.
 * @type {(weights: Normal[]) => boolean}
 */
export function alike(weights) {
  const sizes = weights.map(({ mean, sd }) => Math.abs(mean) + 2 * sd);
  return Math.max(...sizes) < 10 * Math.min(...sizes);
}

/**
 * The scene's own points at their usual σ and s. Axes are set by this, so that they hold still.
 * @param {string} scene
 * @param {string} kind
 * @param {number} size
 */
function reference(scene, kind, size) {
  const { table, usual } = scenes[scene];
  const { spectrum, weights, basis } = regression(table, kind, size, null, null);
  const [noiseSd, priorSd] = [usual.noiseSd, usual.priorSd * (basis?.unit ?? 1)];
  const [map, ml] = [priorSd, Infinity].map((s) => {
    const gaussian = posterior(spectrum, noiseSd, s);
    return weights.map((c) => marginal(gaussian, c));
  });
  // With many columns, open on the two weights that the prior moves furthest.
  const moved = map.map(({ mean }, j) => Math.abs(ml[j].mean - mean));
  const order = [...weights.keys()].slice(basis || weights.length < 3 ? 0 : Number(table.intercept));
  if (!basis) order.sort((a, b) => moved[b] - moved[a]);
  const logs = spectrum.singular.filter((d) => d > 0).map((d) => 2 * Math.log10(d));
  const start = 2 * Math.log10(noiseSd / priorSd);
  const ends = [Math.min(start, ...logs) - 2, Math.max(start, ...logs) + 2];
  const oneAxis = alike(map.slice(Number(table.intercept)));
  const pair = order.slice(0, 2).sort((a, b) => a - b);
  return { noiseSd, priorSd, map, ml, pair, oneAxis, logPenalties: ends };
}

const [currentRegression, currentReference] = [cached(regression), cached(reference)];

/** @param {State} state */
export function solve(state) {
  const { scene, basis, size, noiseSd, priorSd } = state;
  const { table } = scenes[scene];
  const data = currentRegression(table, basis, size, state.points, state.seen);
  const usual = currentReference(scene, basis, size);
  const [belief, likelihood] = [priorSd, Infinity].map((s) => posterior(data.spectrum, noiseSd, s));
  const [map, ml] = [belief, likelihood].map((gaussian) => data.weights.map((c) => marginal(gaussian, c)));
  if (data.improper) map[0] = ml[0] = { mean: NaN, sd: Infinity };
  const [first, second] = state.pair ?? [];
  // At a fixed λ every sd is proportional to σ. Axes that followed it would hide the widening.
  const axisScale = state.locked ? state.lockedAt / noiseSd : 1;
  return {
    state,
    table,
    data,
    usual,
    penalty: (noiseSd / priorSd) ** 2,
    posterior: belief,
    likelihood,
    map,
    mapForAxes: map.map(({ mean, sd }) => ({ mean, sd: sd * axisScale })),
    ml,
    draws: NORMALS.map((z) => draw(data.spectrum, belief, z)),
    truth: data.basis?.original === false ? null : table.truth,
    pair: first !== second && Math.max(first, second) < map.length ? [first, second] : usual.pair,
  };
}
