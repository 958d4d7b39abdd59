// Two weights in the plane: the prior, the likelihood and the posterior.

import { clamp, dot, linspace, loadings, norm, ridge } from "./maths.js";
import { alike, cached } from "./model.js";
import { shortNames, textWidth } from "./names.js";
import { chart, diamond, disc, extent, label, path, titleRoom } from "./svg.js";

/**
 * @import { Gaussian, Normal } from "./maths.js"
 * @import { Model } from "./model.js"
 * @import { Chart, Shape, Size } from "./svg.js"
 */

const RADIUS95 = Math.sqrt(-2 * Math.log(0.05)); // in sds, of the ellipse that holds 95%

/** @type {(normal: Normal, z: number) => number[]} */
const ends = ({ mean, sd }, z) => [mean - z * sd, mean + z * sd].filter(Number.isFinite);

/**
 * Values that an axis for weight j should hold: zero, the posterior now and at the usual scales,
 * and the likelihood unless it would dwarf them. So the axis moves only when it must.
 * @type {(model: Model, j: number, z: number) => number[]}
 */
export function valuesToShow({ usual, mapForAxes }, j, z) {
  const core = ends(usual.map[j], 1.15 * z);
  const reach = 3 * Math.max(...core.map(Math.abs));
  const ml = 1.15 * usual.ml[j].mean;
  const likelihood = ends(usual.ml[j], z).map((value) => clamp(value, -reach, reach));
  return [0, ...core, ...(Math.abs(ml) < 2.5 * reach ? [ml, ...likelihood] : []), ...ends(mapForAxes[j], z)];
}

/**
 * The 95% ellipse of centre + (aᵀz, bᵀz), for standard normal z. An infinite loading makes a strip.
 * @type {(area: Chart, centre: number[], a: number[], b: number[]) => string}
 */
function ellipse(area, centre, a, b) {
  const [u, v] = [a.map((value) => value * area.xScale), b.map((value) => value * area.yScale)];
  const angle = Math.atan2(2 * dot(u, v), dot(u, u) - dot(v, v)) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const [major, minor] = [
    u.map((value, k) => cos * value + sin * v[k]),
    u.map((value, k) => cos * v[k] - sin * value),
  ].map((along) => clamp(RADIUS95 * norm(along), 0.5, 1e6));
  const [x, y] = [area.x(centre[0]), area.y(centre[1])];
  const outline = linspace(0, 2 * Math.PI, 97).map((t) => {
    const [p, q] = [major * Math.cos(t), minor * Math.sin(t)];
    return `${(x + cos * p - sin * q).toFixed(1)},${(y + sin * p + cos * q).toFixed(1)}`;
  });
  return `M${outline.join(" ")}z`;
}

/** @type {(names: string[], size: Size) => string[]} */
const weightTitles = cached((names, size) =>
  shortNames(names, titleRoom(size) - textWidth("weight of ")).map((name) => `weight of ${name}`),
);

/** @type {(model: Model, size: Size) => Shape[]} */
export function pairView(model, size) {
  const { table, state, data, usual, pair, posterior, likelihood, map, mapForAxes, ml, draws, truth } = model;
  if (pair.length < 2) return densityView(model, size);
  const flat = pair.map((j) => table.intercept && j === 0);
  const margins = [1.6, 0.6, 2.3, 2.8];
  const ranges = pair.map((j, k) => {
    // An intercept shrinks towards the mean of y, not towards zero.
    if (flat[k]) return extent([data.spectrum.yMean, ...ends(usual.map[j], 5), ...ends(mapForAxes[j], RADIUS95)], 0.04);
    const values = valuesToShow(model, j, RADIUS95);
    const prior = RADIUS95 * usual.priorSd;
    const fits = prior < 2 * Math.max(...values.map(Math.abs));
    return extent(fits ? [...values, -prior, prior] : values, 0.04);
  });
  // Where the two scales are alike, make them equal, so that the prior is a circle.
  if (!flat.includes(true) && alike(pair.map((j) => usual.map[j]))) {
    const { xScale, yScale } = chart(size, margins, ranges[0], ranges[1]);
    const stretch = xScale / -yScale;
    const k = stretch > 1 ? 0 : 1;
    ranges[k] = extent(ranges[k], (Math.max(stretch, 1 / stretch) - 1) / 2);
  }
  const area = chart(size, margins, ranges[0], ranges[1]);

  const [a, b] = pair.map((j) => data.weights[j]);
  const spans = ranges.map(([low, high]) => high - low);
  /** @type {(gaussian: Gaussian) => string} */
  function region(gaussian) {
    // A direction with infinite sd is drawn as one that reaches far beyond the view.
    const [u, v] = [a, b].map((c) => loadings(gaussian, c));
    gaussian.sd.forEach((sd, k) => {
      if (sd < Infinity || !(u[k] || v[k])) return;
      const far = 100 / Math.hypot(a[k] / spans[0], b[k] / spans[1]);
      [u[k], v[k]] = [a[k] * far, b[k] * far];
    });
    return ellipse(area, [dot(a, gaussian.mean), dot(b, gaussian.mean)], u, v);
  }
  const [priorX, priorY] = flat.map((isFlat, k) => (isFlat ? 100 * spans[k] : state.priorSd));
  const middle = ranges.map(([low, high], k) => (flat[k] ? (low + high) / 2 : 0));
  const prior = ellipse(area, middle, [priorX, 0], [0, priorY]);
  const undetermined = data.improper && flat.includes(true);
  const hasRows = data.spectrum.nRows > 0;
  const [freeA, freeB] = [a, b].map((c) => c.filter((_, k) => likelihood.sd[k] === Infinity));
  const flatLikelihood = (norm(freeA) * norm(freeB)) ** 2 - dot(freeA, freeB) ** 2 > 1e-14;

  const [low, high] = usual.logPenalties;
  const route = linspace(low - 1, high + 1, 150).map((t) => ridge(data.spectrum, 10 ** t));
  const routeX = route.map((w) => dot(a, w));
  const routeLine = area.line(routeX, (k) => dot(b, route[k]));
  const r = 0.36 * size.rem;
  /** @type {(coordinates: number[], mark: typeof disc, radius: number) => string} */
  const at = (coordinates, mark, radius) => mark(area.x(dot(a, coordinates)), area.y(dot(b, coordinates)), radius);
  const titles = pair.map((j, k) => (flat[k] ? data.names[j] : weightTitles(data.names, size)[j]));
  const overflows = state.locked && pair.every((j, k) => RADIUS95 * map[j].sd > 0.5 * spans[k]);
  return [
    ...area.xAxis(titles[0]),
    ...area.yAxis(titles[1]),
    area.clipped([
      area.verticals("zero", [0]),
      area.horizontals("zero", [0]),
      path("prior region", prior),
      path("likelihood region", hasRows ? region(likelihood) : ""),
      path("posterior region", undetermined ? prior : region(posterior)),
      path("route", routeLine),
      path("draws dots", undetermined ? "" : draws.map((w) => at(w, disc, r / 2.2)).join("")),
      path("truth mark", truth ? star(area.x(truth[pair[0]]), area.y(truth[pair[1]]), 1.5 * r) : ""),
      path("ml mark", hasRows ? at(likelihood.mean, diamond, 1.1 * r) : ""),
      path("map mark", undetermined ? "" : at(posterior.mean, disc, r)),
    ]),
    label("ml end", area.right - r, area.top + 2 * r, hasRows && flatLikelihood ? "flat likelihood" : ""),
    label("remark end", area.right - r, area.bottom - 2 * r, overflows ? "posterior wider than this view" : ""),
    ...(hasRows ? pointer(area, ml[pair[0]].mean, ml[pair[1]].mean) : []),
  ];
}

/** @type {typeof disc} */
function star(x, y, r) {
  const corners = [0, 2, 4, 1, 3].map((k) => (2 * Math.PI * k) / 5);
  return `M${corners.map((t) => `${x + r * Math.sin(t)},${y - r * Math.cos(t)}`).join(" ")}z`;
}

/**
 * A label at the edge of the view that points to ML, if ML lies outside.
 * @type {(area: Chart, mlX: number, mlY: number) => Shape[]}
 */
function pointer({ x, y, left, right, top, bottom, rem }, mlX, mlY) {
  const [px, py] = [x(mlX), y(mlY)];
  if (px >= left && px <= right && py >= top && py <= bottom) return [];
  const [cx, cy] = [(left + right) / 2, (top + bottom) / 2];
  const share = Math.min((right - cx - 1.6 * rem) / Math.abs(px - cx), (bottom - cy - 0.7 * rem) / Math.abs(py - cy));
  const arrow = "←↖↑↗→↘↓↙←"[Math.round((4 * Math.atan2(py - cy, px - cx)) / Math.PI) + 4];
  return [label("ml middle", cx + share * (px - cx), cy + share * (py - cy), `ML ${arrow}`)];
}

/**
 * With only one weight, the three densities, each scaled to the same height.
 * @type {(model: Model, size: Size) => Shape[]}
 */
function densityView(model, size) {
  const { state, data, map, ml } = model;
  const area = chart(size, [1.6, 0.6, 2.3, 0.6], extent(valuesToShow(model, 0, 3), 0.1), [0, 1.05]);
  /** @type {(normal: Normal) => string} */
  function bell({ mean, sd }) {
    const close = sd < Infinity ? linspace(mean - 4 * sd, mean + 4 * sd, 81) : [];
    const xs = [...linspace(...area.xRange, 41), ...close].sort((p, q) => p - q);
    const outline = area.line(xs, (k) => Math.exp(-(((xs[k] - mean) / sd) ** 2) / 2));
    return `${outline}V${area.bottom}H${area.x(xs[0])}`;
  }
  return [
    ...area.xAxis(weightTitles(data.names, size)[0]),
    area.clipped([
      path("prior region", bell({ mean: 0, sd: state.priorSd })),
      path("likelihood region", bell(ml[0])),
      path("posterior region", bell(map[0])),
    ]),
  ];
}
