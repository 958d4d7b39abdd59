// Light or dark: the reader's last choice, or else that of Jupyter or the system.

import { root } from "./controls.js";
import { element, write } from "./svg.js";

const THEME_KEY = "bayes-linreg-theme";

/** @param {boolean} dark */
function setTheme(dark) {
  root.classList.toggle("dark", dark);
  write("theme", dark ? "Light" : "Dark");
}

/**
 * A browser may refuse storage, and the choice then lasts only until the page is closed.
 * @type {(use: (storage: Storage) => unknown) => unknown}
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function enableThemes() {
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  const jupyterIsLight = frameElement?.ownerDocument.body.dataset.jpThemeLight;
  function followPreference() {
    const chosen = withStorage((storage) => storage.getItem(THEME_KEY));
    if (jupyterIsLight) setTheme(jupyterIsLight === "false");
    else setTheme(chosen ? chosen === "dark" : darkSystem.matches);
  }
  followPreference();
  darkSystem.onchange = followPreference;
  element("theme").onclick = () => {
    const dark = !root.classList.contains("dark");
    setTheme(dark);
    withStorage((storage) => storage.setItem(THEME_KEY, dark ? "dark" : "light"));
  };
}
