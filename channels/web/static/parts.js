// Small things that several parts of the page draw.

import { drawing, h } from "/static/dom.js";
import { t } from "./words.js";

const ICONS = {
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M8 8h8v8H8z",
  attach: "M20 11.5l-8 8a5 5 0 0 1-7-7l8.5-8.5a3.3 3.3 0 0 1 4.7 4.7l-8.4 8.4a1.7 1.7 0 0 1-2.4-2.4l7.6-7.6",
  close: "M7 7l10 10M17 7L7 17",
  file: "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  copy: "M10 9h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1M5 15a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1h9a1 1 0 0 1 1 1",
  done: "M5 12.5l4.5 4.5L19 7.5",
  down: "M12 5v14M6 13l6 6 6-6",
  new: "M12 5H6a2 2 0 0 0-2 2v11a2 2 0 0 0 2 2h11a2 2 0 0 0 2-2v-6M18 3.5l2.5 2.5-8 8H10v-2.5z",
  leave: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M15 8l4 4-4 4M19 12H9",
};

export const onTouch = () => matchMedia("(pointer: coarse)").matches;

export const icon = (name) => drawing(ICONS[name]);

export const logo = () => h("img.logo", { src: "/static/icon.svg", alt: "" });

export const tool = (name, label, onclick, classes = "quiet") =>
  h("button.square", { type: "button", class: classes, "aria-label": label, title: label, onclick }, icon(name));

export function bytes(size) {
  const [unit, each] = size >= 2 ** 20 ? ["MB", 2 ** 20] : size >= 1024 ? ["KB", 1024] : ["B", 1];
  return `${Number((size / each).toFixed(1))} ${unit}`;
}

/** Browsers offer the clipboard only on HTTPS and on loopback. */
export const copier = (text) =>
  navigator.clipboard &&
  tool("copy", t("copy"), async ({ currentTarget: button }) => {
    await navigator.clipboard.writeText(text());
    button.replaceChildren(icon("done"));
    announce(t("copied"));
    setTimeout(() => button.replaceChildren(icon("copy")), 1500);
  });

/** What a screen reader says. The log itself is silent, or it would repeat a growing answer. */
export const announcer = h(".unseen", { "aria-live": "polite" });

export const announce = (text) => announcer.replaceChildren(text);

/** Resolves to whether the person agreed. */
export function confirmed(title, text, yes) {
  const answer = (value) => () => dialog.close(value);
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("h2", title),
    h("p.muted", text),
    h(".row", h("button", { onclick: answer("") }, t("cancel")), h("button.primary", { onclick: answer("yes") }, yes)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
