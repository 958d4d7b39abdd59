// All that the user can change, and its spelling in the URL's fragment.

/**
 * @typedef {object} Table One data set, from explorer/scenes.py.
 * @property {string[]} names The columns, without the intercept.
 * @property {string} target
 * @property {boolean} intercept
 * @property {boolean} standardized
 * @property {boolean} weighted
 * @property {number} nRows Of the whole table; X, y and weights may be a sample.
 * @property {number[][]} X With a single input, that column alone.
 * @property {number[]} y
 * @property {number[]} weights
 * @property {number[] | null} truth
 * @property {Input | null} input
 * @property {Summary | null} summary Null if the points can be edited.
 *
 * @typedef {{name: string, constant: boolean, degree: number, range: [number, number]}} Input
 * @typedef {{spectrum: import("./maths.js").Spectrum, logPenalties: number[], errors: number[] | null}} Summary
 *
 * @typedef {object} Scene From explorer/scenes.py.
 * @property {string} title
 * @property {string} caption
 * @property {Table} table
 * @property {{noiseSd: number, priorSd: number}} usual Scales that suit the data, to set axes by.
 * @property {Partial<State>} start
 * @property {string[]} notes
 * @property {string[]} warnings About the data.
 * @property {string[]} advice About the fit that the scene starts with.
 * @property {string} source The Python that defines `data`.
 *
 * @typedef {[x: number, y: number, weight: number]} Point
 *
 * @typedef {object} State
 * @property {string} scene
 * @property {number} noiseSd
 * @property {number} priorSd
 * @property {boolean} locked
 * @property {number} lockedAt The σ at which λ was locked. The axes stay as they were there.
 * @property {string} basis "line", "polynomial" or "bumps".
 * @property {number} size The degree, or the number of bumps.
 * @property {Point[] | null} points Null until they are edited.
 * @property {number | null} seen How many points have arrived; null for all.
 * @property {number[] | null} pair Null to let the page choose.
 * @property {string[]} hidden Layers that are switched off.
 */

export const MAX_POINTS = 500;
export const LAYERS = ["ml", "map", "credible", "predictive", "draws", "truth"];

/** @type {(key: string, value: any) => unknown} */
function unpack(_, value) {
  if (!value?.float64) return value;
  const bytes = Uint8Array.from(atob(value.float64), (letter) => letter.charCodeAt(0));
  const flat = [...new Float64Array(bytes.buffer)];
  const [length, width] = value.shape;
  return width ? Array.from({ length }, (_, i) => flat.slice(i * width, (i + 1) * width)) : flat;
}

/** @type {{scenes: Record<string, Scene>, opening: string}} */
export const { scenes, opening } = JSON.parse(document.getElementById("content")?.textContent ?? "", unpack);

/** @type {(scene: string) => State} */
export function initialState(scene) {
  const { table, usual, start } = scenes[scene];
  const degree = table.input?.degree ?? 1;
  const basis = degree > 1 ? { basis: "polynomial", size: degree } : { basis: "line", size: 6 };
  const untouched = { locked: false, points: null, seen: null, pair: null, hidden: [] };
  const state = { scene, ...untouched, ...basis, ...usual, ...start };
  return { ...state, lockedAt: state.noiseSd };
}

/**
 * Whether σ and s are positive, and near enough to the data's scale that no square overflows.
 * @type {(state: State) => boolean}
 */
export function scalesAreUsable({ scene, noiseSd, priorSd }) {
  const { usual } = scenes[scene];
  const factors = [noiseSd / usual.noiseSd, priorSd / usual.priorSd];
  return factors.every((factor) => factor > 1e-30 && factor < 1e30);
}

/** @type {(state: State) => string} */
export function toFragment(state) {
  const start = initialState(state.scene);
  const changed = Object.entries(state).filter(
    ([key, value]) => key === "scene" || `${value}` !== `${start[/** @type {keyof State} */ (key)]}`,
  );
  return `#${changed.map(([key, value]) => `${key}=${value}`.replaceAll("+", "")).join("&")}`;
}

/**
 * Links get cut short and edited, so whatever does not make sense keeps the scene's own value.
 * @type {(fragment: string) => State}
 */
export function fromFragment(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  /** @type {(key: string) => string[]} */
  const words = (key) => given.get(key)?.split(",").filter(Boolean) ?? [];
  /** @type {(key: string, low: number, high: number) => number[]} */
  const integers = (key, low, high) =>
    words(key)
      .map(Number)
      .filter((value) => Number.isInteger(value) && value >= low && value <= high);

  const state = initialState(Object.keys(scenes).find((name) => name === given.get("scene")) ?? opening);
  for (const key of ["noiseSd", "priorSd"]) {
    const change = { [key]: Number(given.get(key)) };
    if (scalesAreUsable({ ...state, ...change })) Object.assign(state, change);
  }
  const lockedAt = Number(given.get("lockedAt"));
  if (scalesAreUsable({ ...state, noiseSd: lockedAt })) state.lockedAt = lockedAt;
  if (given.has("locked")) state.locked = given.get("locked") === "true";
  if (given.has("hidden")) state.hidden = LAYERS.filter((name) => words("hidden").includes(name));
  const pair = integers("pair", 0, Infinity);
  if (given.has("pair")) state.pair = pair.length === 2 ? pair : null;
  const { table } = scenes[state.scene];
  if (table.summary) return state;

  state.basis = ["line", "polynomial", "bumps"].find((name) => name === given.get("basis")) ?? state.basis;
  state.size = integers("size", 2, 15)[0] ?? state.size;
  state.seen = integers("seen", 0, MAX_POINTS)[0] ?? state.seen;
  const flat = words("points").map(Number);
  /** @type {Point[]} */
  const points = [];
  for (let k = 0; k < flat.length; k += 3) points.push([flat[k], flat[k + 1], flat[k + 2]]);
  // Powers of a point far outside the view would overflow.
  const [low, high] = table.input?.range ?? [0, 0];
  const sound = points.every(
    ([x, y, weight]) => Math.abs(x - low) < 10 * (high - low) && Math.abs(y * weight) < 1e140 && weight > 0,
  );
  if (given.has("points") && sound && points.length <= MAX_POINTS) state.points = points;
  return state;
}
