// Shapes as plain arrays, axes, and the code that keeps the document in step with them.

import { clamp } from "./maths.js";
import { shorten } from "./names.js";

/**
 * @typedef {[tag: string, attributes: Record<string, string | number>, inside?: string | Shape[]]} Shape
 * @typedef {[low: number, high: number]} Range
 * @typedef {{width: number, height: number, rem: number}} Size
 * @typedef {ReturnType<typeof chart>} Chart
 */

/** @type {(id: string) => HTMLElement} */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const control = (id) => /** @type {HTMLInputElement} */ (element(id));

/** @type {(id: string, text: string) => void} */
export function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @type {WeakMap<Element, Shape>} */
const rendered = new WeakMap();

/**
 * Make the children match the shapes. Nodes are reused, which is quick and keeps the focus.
 * Text is only ever set as text.
 * @type {(parent: Element, shapes: Shape[]) => void}
 */
export function render(parent, shapes) {
  shapes.forEach((shape, k) => {
    const [tag, attributes, inside = ""] = shape;
    let node = parent.children[k];
    let old = rendered.get(node);
    if (old === shape) return;
    if (old?.[0] !== tag || Object.keys(old[1]).join() !== Object.keys(attributes).join()) {
      const fresh = document.createElementNS(parent.namespaceURI, tag);
      if (node) node.replaceWith(fresh);
      else parent.append(fresh);
      [node, old] = [fresh, undefined];
    }
    for (const [name, value] of Object.entries(attributes)) {
      if (old?.[1][name] !== value) node.setAttribute(name, String(value));
    }
    if (typeof inside !== "string") render(node, inside);
    else if (old?.[2] !== inside) node.textContent = inside;
    rendered.set(node, shape);
  });
  while (parent.children.length > shapes.length) parent.lastElementChild?.remove();
}

/** @type {(power: number) => string} */
export const superscript = (power) => [...String(power)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)] ?? "⁻").join("");

/** @type {(value: number, digits?: number) => string} */
export function format(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const plain = size === 0 || (size >= 1e-3 && size < 10 ** Math.max(digits, 5));
  return (plain ? String(rounded) : rounded.toExponential().replace("+", "")).replaceAll("-", "−");
}

/**
 * The room for an axis's title, in em of its own font.
 * @type {(size: Size) => number}
 */
export const titleRoom = ({ width, rem }) => width / (0.85 * rem) - 2;

/** @type {(values: number[], margin?: number) => Range} */
export function extent(values, margin = 0) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const pad = high - low > 1e-13 * Math.abs(high) ? margin * (high - low) : Math.abs(high) || 1;
  return [low - pad, high + pad];
}

/**
 * Round values within a range, at most about `count` of them.
 * @type {(range: Range, count: number) => number[]}
 */
export function ticks([low, high], count) {
  const rough = (high - low) / Math.max(count, 2.5);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= 0.8 * rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

/** @type {(kind: string, d: string) => Shape} */
export const path = (kind, d) => ["path", { class: kind, d }];

/** @type {(kind: string, x: number, y: number, text: string) => Shape} */
export const label = (kind, x, y, text) => ["text", { class: kind, x, y }, text];

/** @type {(x: number, y: number, r: number) => string} */
export function diamond(x, y, r) {
  const reach = Math.round(2.6 * r) / 2;
  return `M${x},${y}m0,${-reach}l${reach},${reach} ${-reach},${reach} ${-reach},${-reach}z`;
}

/** @type {(x: number, y: number, r: number) => string} */
export function disc(x, y, r) {
  const size = Math.round(4 * r) / 2;
  return `M${x},${y}m${-size / 2},0a1,1 0 0 0 ${size},0a1,1 0 0 0 ${-size},0`; // arcs grow to fit
}

/**
 * A plotting area. Margins are in rem, clockwise from the top.
 * @param {Size} size
 * @param {number[]} margins
 * @param {Range} xRange
 * @param {Range} yRange
 */
export function chart(size, margins, xRange, yRange) {
  const { width, height, rem } = size;
  const [top, left] = [margins[0] * rem, margins[3] * rem];
  const right = Math.max(width - margins[1] * rem, left + 1);
  const bottom = Math.max(height - margins[2] * rem, top + 1);
  const xScale = (right - left) / (xRange[1] - xRange[0]);
  const yScale = (top - bottom) / (yRange[1] - yRange[0]);
  /** @type {(pixels: number) => number} */
  const snap = (pixels) => Math.round(10 * clamp(pixels, -1e6, 1e6)) / 10;
  /** @type {(value: number) => number} */
  const x = (value) => snap(left + (value - xRange[0]) * xScale);
  /** @type {(value: number) => number} */
  const y = (value) => snap(bottom + (value - yRange[0]) * yScale);
  /** @type {(xs: number[], height: (k: number) => number) => string} */
  const line = (xs, height) => `M${xs.map((value, k) => `${x(value)},${y(height(k))}`).join(" ")}`;
  /** @type {(kind: string, xs: number[]) => Shape} */
  const verticals = (kind, xs) => path(kind, xs.map((value) => `M${x(value)},${top}V${bottom}`).join(""));
  /** @type {(kind: string, ys: number[]) => Shape} */
  const horizontals = (kind, ys) => path(kind, ys.map((value) => `M${left},${y(value)}H${right}`).join(""));
  // A long label moves into the plot, so that it is never cut off.
  /** @type {(value: number, text: string) => Shape} */
  const yTick = (value, text) =>
    label("tick end", Math.max(left - 0.35 * rem, 0.53 * rem * text.length), y(value), text);

  /** @type {(values: number[]) => string[]} */
  function tickLabels(values) {
    const step = values[1] - values[0] || values[0] || 1;
    const digits = Math.log10(Math.max(...values.map(Math.abs), Math.abs(step)) / Math.abs(step));
    return values.map((value) => format(value, clamp(Math.ceil(digits) + 2, 3, 15)));
  }

  /** @type {(title?: string, reserved?: number) => Shape[]} */
  function yAxis(title = "", reserved = 0) {
    const values = ticks(yRange, (bottom - top) / (3 * rem));
    const texts = tickLabels(values);
    return [
      horizontals("grid", values),
      ...values.map((value, k) => yTick(value, texts[k])),
      label("title", 0, top - 0.95 * rem, title && `↑ ${shorten(title, titleRoom(size) - reserved)}`),
    ];
  }

  /** @type {(title: string) => Shape[]} */
  function xAxis(title) {
    const longest = Math.max(...tickLabels(ticks(xRange, 5)).map((text) => text.length));
    const values = ticks(xRange, (right - left) / (Math.max(4, 0.9 * longest) * rem));
    const texts = tickLabels(values);
    return [
      verticals("grid", values),
      ...values.map((value, k) => label("tick middle", x(value), bottom + 0.75 * rem, texts[k])),
      label("title end", right, bottom + 1.75 * rem, `${shorten(title, titleRoom(size))} →`),
    ];
  }

  /** @type {(shapes: Shape[]) => Shape} */
  function clipped(shapes) {
    const box = { x: left, y: top, width: right - left, height: bottom - top };
    return ["svg", { ...box, viewBox: Object.values(box).join(" ") }, shapes];
  }

  /** @type {(px: number, py: number) => number[]} */
  const invert = (px, py) => [xRange[0] + (px - left) / xScale, yRange[0] + (py - bottom) / yScale];

  const area = { top, right, bottom, left, rem, xRange, yRange, xScale, yScale };
  return { ...area, x, y, line, verticals, horizontals, yTick, xAxis, yAxis, clipped, invert };
}
