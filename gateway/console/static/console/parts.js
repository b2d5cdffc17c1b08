// What pages are made of.

import { h } from "../dom.js";
import { icon } from "./icons.js";
import { address, changed, here, refresh } from "./route.js";
import { named, t } from "./words.js";

const TONES = {
  good: ["ok", "up", "active", "done", "sent", "approved"],
  info: ["running", "ready", "queued", "owner", "open", "connecting"],
  warn: ["degraded", "waiting", "parked", "paused", "pending", "held", "signed_out", "cut_off", "unknown", "leaving"],
  bad: ["down", "failed", "error", "dead", "denied", "silent"],
};

export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export function state(value) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(value));
  return h("span.badge.dot", { class: tone }, named("state", value));
}

export const link = (href, ...children) => h("a", { href }, children);

export const panel = (title, aside, ...children) =>
  h("section.card.panel", title && h("header", h("h2", title), aside), children);

export const lines = (first, ...rest) =>
  h(".lines", h("span", first), rest.filter(Boolean).map((line) => h("span", line)));

/** Someone's own name, isolated so that right-to-left marks in it turn nothing else around. */
export function who(name, detail, { href, group } = {}) {
  const letters = [...name];
  const hue = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  const initial = name.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase() ?? "?";
  const text = h("bdi", { title: name }, name);
  return h(".who",
    h("span.avatar", { class: group && "group", style: { "--hue": hue }, "aria-hidden": true }, initial),
    lines(href ? link(href, text) : text, detail),
  );
}

export const nameOf = (row) => row.name || row.chat || t("peer.n", { id: row.peer });

/** The peer that a row belongs to, over its chat. */
export const whose = (row) =>
  who(nameOf(row), row.name && row.chat, { href: row.peer && address(`peers/${row.peer}`), group: row.is_group });

export const figure = (label, value, { note, href, tone } = {}) =>
  h(href ? "a.card.figure" : ".card.figure", { href, class: tone },
    h("span", label), h("strong", value), note && h("span", note));

export const facts = (pairs) =>
  h("dl.facts.padded", pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

export const verbatim = (text) => h("pre.verbatim", text);

export const empty = (picture, title, hint, ...more) =>
  h(".empty", icon(picture), h("h3", title), hint && h("p", hint), more);

/** The empty state whose words are `none.NAME` and `none.NAME.hint`. */
export const none = (name, picture = name) => empty(picture, t(`none.${name}`), t(`none.${name}.hint`));

export const skeleton = () =>
  h(".card.skeleton", { role: "status", "aria-label": t("loading") }, Array.from({ length: 6 }, () => h("i")));

export const actions = (...buttons) => h(".actions", buttons);

/**
 * A column is [heading, cell(row), classes]. `wide` may wrap, `number` keeps right, and a phone
 * leaves out `minor`, puts `corner` beside the title and gives `double` more room.
 * A row's key lets the focus find it again after a live update.
 */
export function table(rows, columns, keyOf = (row) => row.id) {
  const heading = ([name, , classes]) =>
    h("th", { scope: "col", class: classes }, name || h("span.unseen", t("actions")));
  const cells = (row) =>
    columns.map(([name, cell, classes]) => h("td", { "data-label": name || null, class: classes }, cell(row)));
  return h(".scroller",
    h("table",
      h("thead", h("tr", columns.map(heading))),
      h("tbody", rows.map((row) => h("tr", { "data-key": keyOf(row) }, cells(row)))),
    ),
  );
}

export function pager(next) {
  const { after } = here().query;
  if (!after && next == null) return null;
  return h("nav.pager", { "aria-label": t("pages") },
    after && h("a.button", { href: changed({}) }, t("first")),
    next != null && h("a.button", { href: changed({ after: next }) }, t("next")),
  );
}

/** A page of a list: its table or its empty state, and the way to the next page. */
export const listing = ({ items, next }, columns, nothing, keyOf) => [
  items.length ? table(items, columns, keyOf) : nothing,
  pager(next),
];

/** Links that set one query parameter. Options are [value, label]; the default's value is "". */
export function tabs(name, options) {
  const current = here().query[name] ?? "";
  const tab = ([value, label]) =>
    h("a", { href: changed({ [name]: value }), "aria-current": value === current ? "true" : null }, label);
  return h("nav.tabs", { "aria-label": t("filter"), "data-key": name }, options.map(tab));
}

export function search(label) {
  let timer;
  const oninput = ({ target }) => {
    target.defaultValue = target.value; // so that `swap` sees it differ from a new, empty one
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (!target.isConnected) return;
      history.replaceState(null, "", changed({ q: target.value.trim() }));
      refresh();
    }, 200);
  };
  const value = here().query.q;
  return h("input", { type: "search", value, maxlength: 100, placeholder: label, "aria-label": label, oninput });
}
