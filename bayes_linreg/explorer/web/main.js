// Connect the controls to the state, and the state to the views.

import { announce, ranges, resetRanges, root, showControls } from "./controls.js";
import { dataChart, dataView } from "./data.js";
import { enableEditing } from "./editing.js";
import { advance, framed, remember, restore, visit } from "./history.js";
import { intervalView } from "./intervals.js";
import { bestNoiseSd, bestPenalty, clamp, logEvidence } from "./maths.js";
import { solve } from "./model.js";
import { pairView } from "./pair.js";
import { bestByEvidence, errorView, evidenceView, pathView } from "./path.js";
import { initialState, LAYERS, scalesAreUsable, toFragment } from "./state.js";
import { control, element, render, write } from "./svg.js";
import { numberRows, python } from "./text.js";
import { enableThemes } from "./theme.js";

/**
 * @import { State } from "./state.js"
 * @import { Chart, Size } from "./svg.js"
 */

let model = solve(restore());
let selected = -1;
let player = 0;
/** @type {Chart} */
let dataArea;
/** Measuring makes the browser lay the page out, so the sizes are kept. @type {Size[] | null} */
let sizes = null;

/** @param {State} state */
function show(state) {
  const previous = model;
  model = solve(state);
  if (model.usual !== previous.usual) resetRanges();
  if (model.data !== previous.data) sizes = null;
  remember(state);
  redraw();
}

/**
 * Apply an edit. One that moves a locked λ unlocks it, and says so.
 * @type {(change: Partial<State>, status?: string) => void}
 */
function update(change, status = "") {
  const state = { ...model.state, ...change };
  const movesPenalty = Math.abs((state.noiseSd / state.priorSd) ** 2 / model.penalty - 1) > 1e-9;
  if (state.locked && movesPenalty) {
    state.locked = false;
    announce(`λ has moved, so it is no longer locked. ${status}`);
  } else if (status) announce(status);
  show(state);
}

/** @param {State} state */
function openScene(state) {
  pause();
  selected = -1;
  announce("");
  resetRanges();
  show(state);
}

function measure() {
  const rem = Number.parseFloat(getComputedStyle(root).fontSize);
  return ["data", "pair", "intervals", "path", "evidence", "error"]
    .map((id) => element(id).getBoundingClientRect())
    .map(({ width, height }) => ({ width, height, rem }));
}

function redraw() {
  showControls(model);
  sizes ??= measure();
  const [data, pair, intervals, path, evidence, error] = sizes;
  dataArea = dataChart(model.table, data);
  render(element("data"), dataView(model, dataArea, selected));
  render(element("pair"), pairView(model, pair));
  render(element("intervals"), intervalView(model, intervals));
  render(element("path"), pathView(model, path, ranges.penalty));
  render(element("evidence"), evidenceView(model, evidence, ranges.penalty));
  render(element("error"), errorView(model, error, ranges.penalty));
  if (element("numbers").hasAttribute("open")) render(element("number-rows"), numberRows(model));
  write("python", python(model));
}

/**
 * Set σ ("noise"), s ("prior") or λ ("penalty"). Setting λ holds σ, so it moves s.
 * @type {(id: string, value: number, status?: string) => void}
 */
function setScale(id, value, status) {
  let { noiseSd, priorSd, locked } = model.state;
  const ratio = noiseSd / priorSd;
  if (id === "noise") {
    noiseSd = value;
    if (locked) priorSd = value / ratio;
  } else if (id === "prior") {
    priorSd = value;
    if (locked) noiseSd = value * ratio;
  } else priorSd = noiseSd / Math.sqrt(value);
  if (scalesAreUsable({ ...model.state, noiseSd, priorSd })) update({ noiseSd, priorSd }, status);
  else update({}, "Give a positive number on the scale of the data, such as 0.5 or 2e3.");
}

/** @type {(best: number, score: string) => void} */
function goToBest(best, score) {
  const [low, high] = ranges.penalty.map((t) => 10 ** t);
  resetRanges();
  if (Number.isNaN(best)) update({}, `The ${score} is the same for every λ.`);
  else if (best === 0) setScale("penalty", low, `The ${score} keeps improving as λ → 0.`);
  else if (best === Infinity) setScale("penalty", high, `The ${score} keeps improving as λ → ∞.`);
  else setScale("penalty", best);
}

function pause() {
  clearInterval(player);
  player = 0;
  write("play", "Play");
}

function play() {
  const step = () => {
    update({ seen: Math.min(model.data.spectrum.nRows + 1, model.data.points.length) });
    if (model.state.seen === model.data.points.length) pause();
  };
  write("play", "Pause");
  player = setInterval(step, 900);
  if (model.data.spectrum.nRows === model.data.points.length) update({ seen: 0 });
  else step();
}

for (const id of ["noise", "prior", "penalty"]) {
  control(id).oninput = () => setScale(id, Number((10 ** control(id).valueAsNumber).toPrecision(3)));
  control(id).onchange = () => {
    resetRanges();
    redraw();
  };
  const box = control(`${id}-value`);
  box.onchange = () => {
    announce("");
    resetRanges();
    box.dataset.shown = ""; // so that the typed text is replaced, even if it is refused
    setScale(id, Number(box.value));
  };
}
for (const svg of ["path", "evidence", "error"].map(element)) {
  // The slider for λ spans the same axis as these charts.
  /** @param {MouseEvent} event */
  const follow = (event) => {
    const { left, width, height } = control("penalty").getBoundingClientRect();
    const thumb = 0.6 * height;
    const share = clamp((event.clientX - left - thumb / 2) / (width - thumb), 0, 1);
    const [low, high] = ranges.penalty;
    setScale("penalty", Number((10 ** (low + share * (high - low))).toPrecision(3)));
  };
  svg.onclick = follow;
  // A drag starts only on a sideways move, so that scrolling past with a finger changes nothing.
  let start = NaN;
  svg.onpointerdown = (event) => {
    start = event.clientX;
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (!svg.hasPointerCapture(event.pointerId) || Math.abs(event.clientX - start) < 8) return;
    start = Infinity;
    follow(event);
  };
}
element("lock").onchange = () => update({ locked: control("lock").checked, lockedAt: model.state.noiseSd });
element("best-error").onclick = () => goToBest(model.data.bestByLeaveOneOut, "leave-one-out error");
element("best-evidence").onclick = () => goToBest(bestByEvidence(model.data, model.state.noiseSd), "evidence");
element("best-both").onclick = () => {
  const { spectrum } = model.data;
  const best = bestPenalty(spectrum, (penalty) => logEvidence(spectrum, bestNoiseSd(spectrum, penalty), penalty));
  const noiseSd = bestNoiseSd(spectrum, best);
  const change = { noiseSd, priorSd: noiseSd / Math.sqrt(best) };
  resetRanges();
  if (scalesAreUsable({ ...model.state, ...change })) update(change);
  else if (Number.isNaN(best)) update({}, "The evidence cannot choose σ and s for these data.");
  else update({}, `The evidence is highest at ${best ? "s" : "σ"} = 0, so it cannot choose both.`);
};

element("scenes").onclick = ({ target }) => {
  if (target instanceof HTMLButtonElement && target.value !== model.state.scene) openScene(visit(target.value));
};
element("reset").onclick = () => {
  const start = initialState(model.state.scene);
  const changed = toFragment(model.state) !== toFragment(start);
  openScene(changed ? advance(start) : start);
};
element("basis").onchange = () => {
  const change = { basis: control("basis").value, pair: null };
  const growth = solve({ ...model.state, ...change }).usual.priorSd / model.usual.priorSd;
  update({ ...change, priorSd: model.state.priorSd * growth });
};
element("size").oninput = () => update({ size: control("size").valueAsNumber });
element("seen").oninput = () => {
  pause();
  update({ seen: control("seen").valueAsNumber });
};
element("play").onclick = () => (player ? pause() : play());
element("layers").onchange = () => update({ hidden: LAYERS.filter((layer) => !control(`show-${layer}`).checked) });
element("pair-choice").onchange = () => {
  const pair = [0, 1].map((k) => Number(control(`pair-${k}`).value));
  update({ pair: pair[0] === pair[1] ? [...model.pair].reverse() : pair });
};
element("numbers").ontoggle = redraw;
element("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(python(model));
    announce("Copied.");
  } catch {
    getSelection()?.selectAllChildren(element("python"));
    announce("The browser refused to copy. The code is selected, so copy it yourself.");
  }
};
enableEditing(
  () => ({ model, area: dataArea, selected }),
  (change, index) => {
    selected = index;
    update(change);
  },
);

enableThemes();

root.classList.toggle("framed", framed);
addEventListener("popstate", () => openScene(restore()));
new ResizeObserver(() => {
  const frame = /** @type {HTMLElement | null} */ (frameElement);
  if (framed && frame && root.offsetHeight) frame.style.height = `${root.offsetHeight + 1}px`;
  sizes = null;
  redraw();
}).observe(root);
show(model.state);
