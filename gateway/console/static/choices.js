// The reader's language and theme: the browser's own, until they choose.

import { drawing, h } from "./dom.js";

const root = document.documentElement;
const SUN =
  "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 3v1.5M12 19.5V21M3 12h1.5M19.5 12H21M5.6 5.6l1.1 1.1M17.3 17.3l1.1 1.1M5.6 18.4l1.1-1.1M17.3 6.7l1.1-1.1";
const MOON = "M20 14.5A8 8 0 0 1 9.5 4 8 8 0 1 0 20 14.5";

// A browser that blocks site data throws on any use of localStorage.
function stored(name) {
  try {
    return localStorage.getItem(`peergate.${name}`);
  } catch {
    return null;
  }
}

const chosen = { language: stored("language"), theme: stored("theme") };

/** "en" or "zh". */
export const language = () => ((chosen.language ?? navigator.language).startsWith("zh") ? "zh" : "en");

/** "light" or "dark". */
export const theme = () =>
  chosen.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function apply() {
  root.lang = language() === "zh" ? "zh-CN" : "en";
  if (chosen.theme) root.dataset.theme = chosen.theme;
}

function choose(name, value) {
  chosen[name] = value;
  try {
    localStorage.setItem(`peergate.${name}`, value);
  } catch {
    // The choice then lasts as long as the page.
  }
  apply();
  dispatchEvent(new Event(`${name}chosen`));
}

export const onLanguage = (listener) => addEventListener("languagechosen", listener);

/** Given { en: { hi: "Hi, {name}" }, zh: {...} }, returns t, as in t("hi", { name }). */
export const translator =
  (catalogues) =>
  (key, values = {}) =>
    (catalogues[language()][key] ?? key).replace(/\{(\w+)\}/g, (_, name) => values[name]);

/** Two buttons, for the language and the theme. Build them again when the language changes. */
export function switches() {
  const chinese = language() === "zh";
  const label = chinese ? "切换深浅色" : "Switch theme";
  const picture = () => drawing(theme() === "dark" ? SUN : MOON);
  const flip = ({ currentTarget }) => {
    choose("theme", theme() === "dark" ? "light" : "dark");
    currentTarget.replaceChildren(picture());
  };
  const other = chinese ? "en" : "zh";
  return [
    h(
      "button.quiet",
      { type: "button", id: "language", lang: other, onclick: () => choose("language", other) },
      chinese ? "English" : "中文",
    ),
    h("button.quiet.square", { type: "button", "aria-label": label, title: label, onclick: flip }, picture()),
  ];
}

apply();
