// Draws the gateway's blocks. They hold no markup, and every string becomes a text node.

import { h } from "/static/dom.js";
import { copier } from "./parts.js";

const TAGS = [[8, "code"], [1, "strong"], [2, "em"], [4, "s"]]; // by the bits of a span's style
const SCHEMES = ["http:", "https:", "mailto:"];
const MARKER = /^(\s*)(•|\d+\.)?\s$/;

function address(url) {
  try {
    const parsed = new URL(url);
    return SCHEMES.includes(parsed.protocol) ? parsed.href : null;
  } catch {
    return null;
  }
}

function span({ text, style = 0, url }) {
  const node = TAGS.reduce((inner, [bit, tag]) => (style & bit ? h(tag, inner) : inner), text);
  const href = url && address(url);
  return href ? h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, node) : node;
}

/** A list comes as one paragraph, in which each line starts with a span for its marker. */
function list(spans) {
  const items = [];
  spans.forEach((each, n) => {
    const starts = n === 0 || spans[n - 1].text === "\n";
    if (starts && each.text !== "\n" && MARKER.test(each.text)) {
      items.at(-1)?.spans.pop();
      items.push({ marker: each.text, spans: [] });
    } else items.at(-1).spans.push(each);
  });
  const item = ({ marker, spans }) =>
    h(".item", { role: "listitem" }, h("span.marker", marker), h("span", spans.map(span)));
  return h(".list", { role: "list" }, items.map(item));
}

function paragraph({ spans, heading, quoted }) {
  const isList = spans.length > 1 && MARKER.exec(spans[0].text)?.[2];
  const tag = heading ? `h${Math.min(heading + 1, 4)}` : "p";
  const node = isList ? list(spans) : h(tag, { dir: "auto" }, spans.map(span));
  return quoted ? h("blockquote", node) : node;
}

function code({ text, language }) {
  const copy = copier(() => text);
  const body = h("pre", { tabindex: 0 }, h("code", text));
  return language ? h(".code", h(".caption", h("span", language), copy), body) : h(".code.bare", body, copy);
}

function table({ header, rows, align }) {
  const row = (tag, cells) => h("tr", cells.map((cell, n) => h(tag, { class: align[n] }, cell.map(span))));
  const body = h("tbody", rows.map((cells) => row("td", cells)));
  return h(".table", { tabindex: 0 }, h("table", h("thead", row("th", header)), body));
}

const KINDS = { paragraph, code, table, rule: () => h("hr") };

export const drawBlock = (block) => KINDS[block.type](block);

const words = (spans) => spans.map((each) => each.text).join("");

/** For the clipboard, and for a screen reader. */
export function plain(blocks) {
  const grid = ({ header, rows }) => [header, ...rows].map((row) => row.map(words).join("\t")).join("\n");
  const one = (block) => (block.spans ? words(block.spans) : block.rows ? grid(block) : (block.text ?? "---"));
  return blocks.map(one).join("\n\n");
}
