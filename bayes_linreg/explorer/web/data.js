// The data view: curves through one input, or fitted against observed for several.

import { clamp, combination, dot, linspace, marginal, ridge } from "./maths.js";
import { cached, Z95 } from "./model.js";
import { textWidth } from "./names.js";
import { chart, diamond, disc, extent, format, label, path } from "./svg.js";

/**
 * @import { Model, Regression } from "./model.js"
 * @import { Table } from "./state.js"
 * @import { Chart, Shape, Size } from "./svg.js"
 */

/** @type {(table: Table, size: Size) => Chart} */
export const dataChart = cached(({ input, y }, size) => {
  // The axes follow the table's points, not the edited ones, so that they hold still in a drag.
  const yRange = extent(y, input && y.length <= 30 ? 0.4 : 0.2);
  return chart(size, [1.6, 0.6, 2.3, 2.8], extent(input?.range ?? y, 0.08), yRange);
});

/** @type {(model: Model, area: Chart, selected: number) => Shape[]} */
export function dataView(model, area, selected) {
  const { target, input, standardized } = model.table;
  const count = rowCount(model);
  const xTitle = input ? input.name + (standardized ? " (standardised)" : "") : `observed ${target}`;
  const yTitle = input ? target : `fitted ${target}`;
  const axes = [...area.xAxis(xTitle), ...area.yAxis(yTitle, textWidth(count))];
  return [
    ["g", { "aria-hidden": "true" }, axes],
    area.clipped(input ? curves(model, area) : fittedAgainstObserved(model, area)),
    ["g", { id: "points" }, input ? pointMarks(model.table, model.data, area, selected) : []],
    label("count end", area.right, area.top - 0.95 * area.rem, count),
  ];
}

/** @type {(model: Model) => string} */
function rowCount({ table, state }) {
  if (state.seen !== null) return ""; // the slider under the plot counts them
  const count = state.points?.length ?? table.nRows;
  return `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}${state.points ? ", edited" : ""}`;
}

/** @type {(model: Model, area: Chart) => Shape[]} */
function curves({ table, state, data, posterior, likelihood, draws, truth }, area) {
  const { basis, spectrum } = data;
  if (!basis) return [];
  const last = state.basis === "line" ? 40 : 160;
  const xs = linspace(...area.xRange, last + 1);
  const rows = xs.map((x) => combination(spectrum, basis.row(x), 1));
  const fits = rows.map((c) => marginal(posterior, c));
  /** @type {(coordinates: number[]) => string} */
  const curve = (coordinates) => area.line(xs, (k) => dot(rows[k], coordinates));
  /** @type {(noiseSd: number) => string} */
  function band(noiseSd) {
    const reach = fits.map(({ sd }) => Z95 * Math.hypot(sd, noiseSd));
    const lower = area.line(xs, (k) => fits[k].mean - reach[k]);
    const upper = area.line([...xs].reverse(), (k) => fits[last - k].mean + reach[last - k]);
    return `${lower} ${upper.slice(1)}z`;
  }
  const ones = table.intercept ? [1] : [];
  return [
    path("predictive", band(state.noiseSd)),
    path("credible", band(0)),
    ...draws.map((coordinates) => path("draws line", curve(coordinates))),
    path("truth line", truth ? area.line(xs, (k) => dot([...ones, ...basis.row(xs[k])], truth)) : ""),
    path("map halo", curve(posterior.mean)),
    path("map line", curve(posterior.mean)),
    path("ml line", spectrum.nRows ? curve(likelihood.mean) : ""),
  ];
}

/** @type {(table: Table, data: Regression, area: Chart, selected: number) => Shape[]} */
const pointMarks = cached((table, { points, spectrum }, area, selected) => {
  const radius = area.rem * (points.length > 60 ? 0.2 : 0.36);
  const typical = medianWeight(table.weights);
  /** @type {(x: number, y: number, weight: number) => string} */
  const mark = (x, y, weight) => disc(area.x(x), area.y(y), radius * clamp(Math.sqrt(weight / typical), 0.5, 2));
  if (table.summary) return [path("point sample", points.map((point) => mark(...point)).join(""))];
  return points.map(([x, y, weight], i) => [
    "path",
    {
      class: `point${i < spectrum.nRows ? "" : " unseen"}${i === selected ? " selected" : ""}`,
      d: mark(x, y, weight),
      role: "button",
      tabindex: i === Math.max(selected, 0) ? 0 : -1,
      "aria-label": `Point ${i + 1} of ${points.length}: ${format(x, 5)}, ${format(y, 5)}`,
      "aria-describedby": "point-keys",
    },
  ]);
});

/** @type {(weights: number[]) => number} */
export const medianWeight = (weights) => [...weights].sort((a, b) => a - b)[weights.length >> 1];

/** @type {(model: Model, area: Chart) => Shape[]} */
function fittedAgainstObserved({ table, state, data, posterior }, area) {
  const few = table.y.length <= 60;
  const radius = area.rem * (few ? 0.33 : 0.17);
  const xs = table.y.map((y) => Math.round(area.x(y))); // whole numbers are quicker to write out
  const fits = data.rows.map((c) => marginal(posterior, c));
  /** @type {(noiseSd: number) => string} */
  const bars = (noiseSd) =>
    fits
      .map(({ mean, sd }, i) => {
        const reach = Z95 * Math.sqrt(sd ** 2 + noiseSd ** 2 / table.weights[i]);
        return `M${xs[i]},${Math.round(area.y(mean - reach))}V${Math.round(area.y(mean + reach))}`;
      })
      .join("");
  const crowd = few ? "" : " crowd";
  return [
    path(`predictive bar${crowd}`, bars(state.noiseSd)),
    path(`credible bar${crowd}`, bars(0)),
    path(
      "guide",
      area.line(area.yRange, (k) => area.yRange[k]),
    ),
    path(`ml mark${crowd}`, mlMarks(table, data, area, radius)),
    // A path of no length with round ends is a dot, and is quicker to draw than a disc.
    few
      ? path("map mark", fits.map(({ mean }, i) => disc(xs[i], area.y(mean), radius)).join(""))
      : path("map specks", fits.map(({ mean }, i) => `M${xs[i]},${area.y(mean)}h0`).join("")),
  ];
}

/** @type {(table: Table, data: Regression, area: Chart, radius: number) => string} */
const mlMarks = cached((table, { rows, spectrum }, area, radius) => {
  const ml = ridge(spectrum, 0);
  return rows.map((c, i) => diamond(Math.round(area.x(table.y[i])), area.y(dot(c, ml)), radius)).join("");
});
