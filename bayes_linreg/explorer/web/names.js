// Fit users' names into the room that a chart has for them, and keep different names different.

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `bold 100px ${getComputedStyle(document.documentElement).fontFamily}`;

/** @type {Map<string, number>} */
const widths = new Map();

/**
 * The width of bold text in the page's own font, in em.
 * @type {(text: string) => number}
 */
export function textWidth(text) {
  const width = widths.get(text) ?? ruler.measureText(text).width / 100;
  widths.set(text, width);
  return width;
}

/**
 * Cut off the end of text that is wider than `room`, in em.
 * @type {(text: string, room: number) => string}
 */
export function shorten(text, room) {
  if (textWidth(text) <= room) return text;
  let start = "";
  for (const letter of text) {
    if (textWidth(`${start}${letter}…`) > room) break;
    start += letter;
  }
  return `${start}…`;
}

/**
 * Leave out what a category's weights have in common, as far as is needed. First the baseline goes
 * from "species[Gentoo vs Adelie]". Then an interaction keeps only its levels, as in "Gentoo:male".
 * @type {(name: string, room: number) => string}
 */
function abbreviate(name, room) {
  if (textWidth(name) <= room) return name;
  const brief = name.replaceAll(/ vs [^\]]*\]/g, "]");
  if (textWidth(brief) <= room || !/\]:|:.*\]/.test(brief)) return brief;
  return brief.replaceAll(/[^:[\]]+\[([^\]]+)\]/g, "$1");
}

/**
 * Shorten a name around the word in which it differs from the name that is most like it.
 * @type {(name: string, names: string[], room: number) => string}
 */
function keepDifference(name, names, room) {
  if (textWidth(name) <= room) return name;
  const letters = [...name];
  /** @type {(other: string) => number} */
  function sharedLength(other) {
    const others = [...other];
    return letters.findIndex((letter, k) => letter !== others[k]);
  }
  const fork = Math.max(0, ...names.map(sharedLength));
  const shared = letters.slice(0, fork).join("");
  if (textWidth(`${shared}${letters.slice(fork, fork + 3).join("")}…`) <= room) return shorten(name, room);

  let word = shared.match(/[\p{L}\d]{0,6}$/u)?.[0] ?? "";
  if (textWidth(word) > 0.45 * room) word = "";
  return shorten(`${shorten(shared, 0.35 * room).replace(/…?$/, "…")}${word}${letters.slice(fork).join("")}`, room);
}

/**
 * Labels no wider than `room`, in em. If two would still be the same, all begin with their position.
 * @type {(names: string[], room: number) => string[]}
 */
export function shortNames(names, room) {
  /** @type {(space: number) => string[]} */
  function within(space) {
    const brief = names.map((name) => abbreviate(name, space));
    return brief.map((name) => keepDifference(name, brief, space));
  }
  const labels = within(room);
  if (new Set(labels).size === names.length) return labels;
  return within(room - textWidth(`${names.length}. `)).map((text, j) => `${j + 1}. ${text}`);
}
