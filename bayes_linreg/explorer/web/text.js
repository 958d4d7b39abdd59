// The view in words, numbers and Python.

import { MOST_NAMED } from "./intervals.js";
import { rank } from "./maths.js";
import { cached } from "./model.js";
import { scenes } from "./state.js";
import { format } from "./svg.js";

/**
 * @import { Model, Regression } from "./model.js"
 * @import { Scene } from "./state.js"
 * @import { Shape } from "./svg.js"
 */

const MOST_LISTED = 6;

/**
 * Warnings about the data in full, and advice on the fit folded to its first sentence.
 * After an edit they stay, relabelled, since removing them would move the plot during a drag.
 * @type {(scene: Scene, edited: boolean) => Shape[]}
 */
export function warningLines({ warnings, advice }, edited) {
  /** @type {(text: string) => Shape[]} */
  const labelled = (text) => [
    ["b", {}, edited ? "Before edits:" : "Warning:"],
    ["span", {}, text],
  ];
  /** @type {(text: string) => Shape} */
  const line = (text) => ["p", {}, labelled(text)];
  /** @type {(text: string) => Shape} */
  function folded(text) {
    const end = text.indexOf(". ") + 1;
    /** @type {Shape} */
    const summary = ["summary", {}, labelled(text.slice(0, end))];
    return ["details", {}, [summary, ["p", {}, text.slice(end)]]];
  }
  return [...warnings.map(line), ...advice.map(folded)];
}

/** @type {(model: Model) => string} */
export function dataNote({ table, data, ml }) {
  const { spectrum, basis } = data;
  const notes = [];
  if (data.improper) {
    notes.push("With no points the intercept could be anything, so the curves are pinned at the centre.");
  } else if (spectrum.nRows && rank(spectrum) < spectrum.singular.length) {
    notes.push("ML is not unique: the smallest weights are shown.");
    // With a basis or too few rows, the fault lies with no column in particular.
    if (!basis && spectrum.nRows > ml.length) {
      const dependent = data.names.filter((_, j) => ml[j].sd === Infinity);
      const others = dependent.length - MOST_LISTED;
      const list = dependent.slice(0, MOST_LISTED).join(", ") + (others > 0 ? ` and ${others} more` : "");
      if (list) notes.push(`Linearly dependent columns: ${list}.`);
    }
  }
  if (table.y.length < table.nRows) {
    const [shown, all] = [table.y.length, table.nRows].map((count) => count.toLocaleString("en"));
    notes.push(`A random sample of ${shown} of the ${all} rows is shown. The fit uses them all.`);
  }
  if (table.weighted && basis) notes.push("Larger points weigh more. The predictive band is for weight 1.");
  if (basis?.note) notes.push(basis.note);
  if (!table.input) notes.push("On the diagonal, a row is fitted exactly.");
  return notes.join(" ");
}

/** @type {(model: Model) => string} */
export function intervalNote({ table, state, usual, ml }) {
  const notes = ["95% intervals"];
  if (!usual.oneAxis) notes.push("each on its own axis");
  else if (table.intercept) notes.push("intercept not to scale");
  // While points arrive the note stays the same, so that the charts keep their size.
  if (state.seen !== null || ml.some(({ sd }) => sd === Infinity)) notes.push("dotted if unbounded");
  if (ml.length > MOST_NAMED) notes.push("in the order of Numbers");
  return notes.join(", ");
}

/** @type {(model: Model) => Shape[]} */
export function numberRows({ data, map, ml }) {
  return data.names.map((name, j) => {
    const numbers = [data.spectrum.nRows ? ml[j].mean : NaN, ml[j].sd, map[j].mean, map[j].sd];
    /** @type {Shape[]} */
    const cells = numbers.map((value) => [
      "td",
      { title: value === Infinity || Number.isNaN(value) ? "undetermined" : value },
      format(value, 6),
    ]);
    return ["tr", {}, [["th", { scope: "row" }, name], ...cells]];
  });
}

/** @type {(data: Regression) => string} */
const pointsInPython = cached(({ basis, spectrum, points }) => {
  const used = points.slice(0, spectrum.nRows);
  const [x, y, weights] = [0, 1, 2].map((k) => `np.array([${used.map((point) => point[k]).join(", ")}], dtype=float)`);
  const options = [`names=[${basis?.names.map((name) => JSON.stringify(name)).join(", ")}]`];
  if (spectrum.intercept) options.unshift("intercept=True");
  if (used.some((point) => point[2] !== 1)) options.push(`row_weights=${weights}`);
  return `x = ${x}\ny = ${y}\n${basis?.python}\ndata = blr.Dataset(X, y, ${options.join(", ")})`;
});

/** @type {(model: Model) => string} */
export function python({ state, table, data }) {
  const { spectrum } = data;
  const scales = `noise_sd=${state.noiseSd}, prior_sd=${state.priorSd}`;
  const lines = ["import bayes_linreg as blr", ""];
  if (!spectrum.nRows) {
    if (table.intercept) lines.push("# With no rows, the intercept's flat prior is left out.");
    lines.push(`post = blr.prior(${spectrum.singular.length}, ${scales})`, "print(post)");
    return lines.join("\n");
  }
  if (!table.summary) lines.unshift("import numpy as np");
  lines.push(
    table.summary ? scenes[state.scene].source : pointsInPython(data),
    "",
    `post = blr.posterior(data, ${scales})`,
    "print(post)  # the MAP, its sd, the evidence and the effective dof",
    "print(blr.ridge(data, post.penalty))  # the same weights, from λ alone",
    "print(blr.maximum_likelihood(data).weights)",
  );
  if (data.leaveOneOut) lines.push("print(blr.cross_validate(data, [post.penalty]).errors)  # leave-one-out");
  return lines.join("\n");
}
