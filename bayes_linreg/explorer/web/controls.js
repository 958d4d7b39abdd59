// Show the state in the controls and the readouts.

import { intervalHeight } from "./intervals.js";
import { effectiveDof, logEvidence, rank } from "./maths.js";
import { LAYERS, scenes } from "./state.js";
import { control, element, format, render, write } from "./svg.js";
import { dataNote, intervalNote, warningLines } from "./text.js";

/**
 * @import { Model } from "./model.js"
 * @import { Range } from "./svg.js"
 */

export const root = document.documentElement;

/** The sliders' ranges, in powers of ten. @type {Record<string, Range>} */
export let ranges = {};

export function resetRanges() {
  ranges = {};
}

const STATUS_TIME = 6000; // ms
let statusTimer = 0;

/**
 * Show a message for a few seconds.
 * @param {string} text
 */
export function announce(text) {
  write("status", text);
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => write("status", ""), STATUS_TIME);
}

/**
 * A slider's range grows to hold its value. It shrinks only on `resetRanges`, and so never in a drag.
 * @type {(id: string, value: number, usual: number[]) => void}
 */
function showScale(id, value, usual) {
  const log = Math.log10(value);
  const [low, high] = ranges[id] ?? [Math.floor(usual[0]), Math.ceil(usual[1])];
  const step = Number(control(id).step);
  /** @type {Range} */
  const range = [Math.min(low, Math.floor(log + step)), Math.max(high, Math.ceil(log - step))];
  if (`${range}` !== `${ranges[id]}`) ranges[id] = range; // the charts along λ are cached by this array
  Object.assign(control(id), { min: range[0], max: range[1], value: log });
  control(id).setAttribute("aria-valuetext", format(value, 4));

  // The box is written only when its number changes, so that a redraw leaves half-typed text alone.
  const box = control(`${id}-value`);
  const text = format(value, 4).replaceAll("−", "-");
  if (box.dataset.shown !== text) box.value = text;
  box.dataset.shown = text;
}

/** @param {Model} model */
export function showControls(model) {
  const { state, table, data, usual, penalty, pair } = model;
  const scene = scenes[state.scene];
  render(
    element("scenes"),
    Object.entries(scenes).map(([name, { title }]) => [
      "button",
      { value: name, "aria-pressed": `${name === state.scene}` },
      title,
    ]),
  );
  write("caption", scene.caption);
  render(element("warnings"), warningLines(scene, Boolean(state.points)));
  render(
    element("notes"),
    scene.notes.map((text) => ["p", {}, text]),
  );

  const logNoise = Math.log10(usual.noiseSd);
  showScale("noise", state.noiseSd, [logNoise - 1.3, logNoise + 1]);
  showScale("prior", state.priorSd, usual.logPenalties.map((t) => logNoise - t / 2).reverse());
  showScale("penalty", penalty, usual.logPenalties);
  write("numerator", format(state.noiseSd, 4));
  write("denominator", format(state.priorSd, 4));
  control("lock").checked = state.locked;
  const dof = effectiveDof(data.spectrum, penalty);
  write("dof", dof.toFixed(2));
  write("weight-count", String(data.names.length));
  element("dof-bar").style.width = `${(100 * dof) / data.names.length}%`;

  element("tools").hidden = element("hint").hidden = Boolean(table.summary);
  control("basis").value = state.basis;
  element("size-field").hidden = state.basis === "line";
  control("size").value = String(state.size);
  write("size-label", state.basis === "bumps" ? `${state.size} bumps` : `degree ${state.size}`);
  control("remove").disabled = control("clear").disabled = !data.points.length;
  element("arrival").hidden = state.seen === null;
  Object.assign(control("seen"), { max: data.points.length, value: data.spectrum.nRows });
  write("seen-label", `${data.spectrum.nRows} of ${data.points.length} points`);
  for (const layer of LAYERS) {
    control(`show-${layer}`).checked = !state.hidden.includes(layer);
    root.classList.toggle(`hide-${layer}`, state.hidden.includes(layer));
  }
  root.classList.toggle("no-truth", !model.truth);
  root.classList.toggle("one-weight", pair.length < 2);
  root.classList.toggle("no-curves", !table.input);
  root.classList.toggle("editable", !table.summary);
  root.classList.toggle("edited", Boolean(state.points));
  write("data-note", dataNote(model));

  element("pair-choice").hidden = pair.length < 2 || data.names.length < 3;
  write("interval-note", intervalNote(model));
  element("intervals").style.height = `${intervalHeight(data.names.length)}rem`;
  pair.forEach((j, k) => {
    render(
      element(`pair-${k}`),
      data.shortNames.map((name, value) => ["option", { value, title: data.names[value] }, name]),
    );
    control(`pair-${k}`).value = String(j);
  });

  const evidence = data.improper ? NaN : logEvidence(data.spectrum, state.noiseSd, penalty);
  write("evidence-value", Math.abs(evidence) < 1e7 ? evidence.toFixed(2).replace("-", "−") : format(evidence, 4));
  write("error-value", format(data.leaveOneOut?.(penalty) ?? NaN, 4));
  control("best-evidence").disabled = control("best-both").disabled = !rank(data.spectrum);
  control("best-error").disabled = !data.leaveOneOut || !rank(data.spectrum);
}
