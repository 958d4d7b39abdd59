// Keep each scene's edits, and keep the address and the browser's history in step with them.
//
// A version is a scene with its edits so far. Reset, Clear and a link each start a new version, and
// every entry in the history names one. So Back undoes those, and never loses a later edit.

import { fromFragment, initialState, toFragment } from "./state.js";

/** @import { State } from "./state.js" */

export const framed = location.protocol === "about:"; // in a notebook, where the page has no address

const ADDRESS_DELAY = 300; // ms: browsers limit how often the address may change

/** @type {Map<number, State>} */
const versions = new Map();
/** The version that each scene showed last. @type {Map<string, number>} */
const lastShown = new Map();
let version = 0;
let addressTimer = 0;

function writeAddress() {
  clearTimeout(addressTimer);
  const state = versions.get(version);
  if (state && !framed) history.replaceState(version, "", toFragment(state));
}

/**
 * Record an edit of the version on show.
 * @param {State} state
 */
export function remember(state) {
  versions.set(version, state);
  lastShown.set(state.scene, version);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, ADDRESS_DELAY);
}

/**
 * Add an entry to the history, so that Back returns to what is on show now.
 * @type {(state: State, id?: number) => State}
 */
export function advance(state, id = Math.random()) {
  writeAddress();
  version = id;
  if (!framed) history.pushState(version, "", toFragment(state));
  return state;
}

/**
 * Move to a scene as it was left, or to its start.
 * @type {(scene: string) => State}
 */
export function visit(scene) {
  const id = lastShown.get(scene) ?? Math.random();
  return advance(versions.get(id) ?? initialState(scene), id);
}

/**
 * The state of the current entry, on loading and after Back, Forward or a link.
 * @type {() => State}
 */
export function restore() {
  version = typeof history.state === "number" ? history.state : Math.random();
  if (!framed) history.replaceState(version, "");
  return versions.get(version) ?? fromFragment(location.hash);
}
