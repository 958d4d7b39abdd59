// Add, move and remove points, by mouse, touch or keyboard.

import { medianWeight } from "./data.js";
import { advance } from "./history.js";
import { clamp, roundWithin } from "./maths.js";
import { MAX_POINTS } from "./state.js";
import { element } from "./svg.js";

/**
 * @import { Model } from "./model.js"
 * @import { Point, State } from "./state.js"
 * @import { Chart } from "./svg.js"
 */

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * @param {() => {model: Model, area: Chart, selected: number}} current
 * @param {(change: Partial<State>, selected: number) => void} edit
 */
export function enableEditing(current, edit) {
  const svg = element("data");
  const editable = () => !current().model.table.summary;
  const focus = () =>
    /** @type {SVGElement | undefined} */ (element("points").children[current().selected])?.focus({
      preventScroll: true,
    });

  /** @type {(event: {clientX: number, clientY: number}) => number[]} */
  function position({ clientX, clientY }) {
    const box = svg.getBoundingClientRect();
    return [clientX - box.left, clientY - box.top];
  }

  /** @type {(pixels: number[], weight: number) => Point} */
  function pointAt([px, py], weight) {
    const { left, right, top, bottom, invert, xRange, yRange } = current().area;
    const [x, y] = invert(clamp(px, left, right), clamp(py, top, bottom));
    return [roundWithin(x, xRange[1] - xRange[0]), roundWithin(y, yRange[1] - yRange[0]), weight];
  }

  /**
   * The index of the point under the pointer, or −1.
   * @type {(event: PointerEvent) => number}
   */
  function pointUnder(event) {
    const [px, py] = position(event);
    const reach = event.pointerType === "touch" ? 1.4 : 0.7;
    const { model, area } = current();
    const gaps = model.data.points.map(([x, y]) => Math.hypot(area.x(x) - px, area.y(y) - py));
    return editable() && Math.min(...gaps) < reach * area.rem ? gaps.indexOf(Math.min(...gaps)) : -1;
  }

  /** @param {number[]} pixels */
  function add(pixels) {
    const { state, table, data } = current().model;
    if (data.points.length >= MAX_POINTS) return;
    const [points, i] = [[...data.points], data.spectrum.nRows];
    points.splice(i, 0, pointAt(pixels, medianWeight(table.weights)));
    edit({ points, seen: state.seen === null ? null : i + 1 }, i);
    focus();
  }

  /** @type {(i: number, place: (old: Point) => Point) => void} */
  function move(i, place) {
    edit({ points: current().model.data.points.map((point, k) => (k === i ? place(point) : point)) }, i);
  }

  /** @param {number} i */
  function remove(i) {
    const { state, data } = current().model;
    const points = data.points.filter((_, k) => k !== i);
    const seen = state.seen !== null && i < state.seen ? state.seen - 1 : state.seen;
    edit({ points, seen }, Math.min(i, points.length - 1));
    if (!points.length) element("add").focus();
  }

  /** @type {{index: number, offset: number[]} | null} */
  let held = null;
  let [pressedOnPoint, justAdded] = [false, false];
  svg.addEventListener("pointerdown", (event) => {
    const [px, py] = position(event);
    const index = event.button === 0 ? pointUnder(event) : -1;
    pressedOnPoint = index >= 0;
    if (!pressedOnPoint) return;
    const { model, area } = current();
    const [x, y] = model.data.points[index];
    held = { index, offset: [area.x(x) - px, area.y(y) - py] };
    svg.setPointerCapture(event.pointerId);
    event.preventDefault();
    edit({}, index);
    focus();
  });
  svg.addEventListener("pointermove", (event) => {
    if (!held) return;
    const { index, offset } = held;
    move(index, (old) =>
      pointAt(
        position(event).map((value, k) => value + offset[k]),
        old[2],
      ),
    );
  });
  svg.addEventListener("lostpointercapture", () => {
    held = null;
  });
  // A finger on a point drags it. Anywhere else it scrolls the page.
  svg.addEventListener("touchstart", (event) => held && event.preventDefault(), { passive: false });
  svg.addEventListener("click", (event) => {
    const [px, py] = position(event);
    const { left, right, top, bottom } = current().area;
    const inside = px >= left && px <= right && py >= top && py <= bottom;
    const adding = editable() && inside && !pressedOnPoint;
    if (event.detail < 2) justAdded = adding;
    if (adding) add([px, py]);
  });
  svg.addEventListener("dblclick", () => {
    if (pressedOnPoint && !justAdded) remove(current().selected);
  });

  svg.addEventListener("keydown", (event) => {
    const { model, area, selected } = current();
    const [i, count] = [Math.max(selected, 0), model.data.points.length];
    if (event.key in ARROWS) {
      const [dx, dy] = ARROWS[event.key].map((sign) => sign * (event.shiftKey ? 25 : 5));
      move(i, ([x, y, weight]) => {
        const [newX, newY] = pointAt([area.x(x) + dx, area.y(y) + dy], weight);
        return [dx ? newX : x, dy ? newY : y, weight];
      });
    } else if (event.key === "Delete" || event.key === "Backspace") remove(i);
    else if (event.key === "Enter" || event.key === " ") edit({}, (i + (event.shiftKey ? count - 1 : 1)) % count);
    else return;
    event.preventDefault();
    focus();
  });

  element("add").onclick = () => {
    const { model, area } = current();
    const xs = [...(model.table.input?.range ?? []), ...model.data.points.map(([x]) => x)];
    add([area.x(middleOfWidestGap(xs)), (area.top + area.bottom) / 2]);
  };
  element("remove").onclick = () => {
    const { model, selected } = current();
    remove(selected < 0 ? model.data.points.length - 1 : selected);
  };
  element("clear").onclick = () => {
    edit(advance({ ...current().model.state, points: [] }), -1);
    element("add").focus(); // Clear is now disabled, and would drop the focus
  };
}

/** @type {(values: number[]) => number} */
function middleOfWidestGap(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const gaps = sorted.slice(1).map((value, k) => value - sorted[k]);
  const widest = gaps.indexOf(Math.max(...gaps));
  return sorted[widest] + gaps[widest] / 2;
}
