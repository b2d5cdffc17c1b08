// The conversation: a copy of the gateway's transcript, and below it what is still on its way.

import { language } from "/static/choices.js";
import { fill, h } from "/static/dom.js";
import { kept } from "./api.js";
import { drawBlock, plain } from "./blocks.js";
import { controls } from "./cards.js";
import { announce, bytes, copier, icon, logo, onTouch, tool } from "./parts.js";
import { t } from "./words.js";

const NEAR = 60; // pixels from the end, within which the view follows what arrives

const dateOf = (id) => new Date(Number(id) / 1000);

function file({ id, name, size, picture }) {
  const href = `files/${id}/${encodeURIComponent(name.replace(/[/\\]|^\.+$/g, "_"))}`;
  const link = { href, download: name, "aria-label": t("download", { name }) };
  const about = h("span.about", h("bdi", name), h("span.muted.small", bytes(size)));
  const chip = h("a.file", link, icon("file"), about, icon("download"));
  if (!picture) return chip;
  const shown = h("a.picture", link, h("img", { src: href, alt: name, onerror: () => shown.replaceWith(chip) }));
  return shown;
}

/** What is in the inputs of open cards, by entry. It lasts over a reload. */
function fillings(name) {
  const all = kept.get(name) ?? {};
  const set = (id, values) => kept.set(name, Object.assign(all, { [id]: values }));
  return { get: (id) => all[id], set, delete: (id) => all[id] && set(id, undefined) };
}

export class Log {
  #entries = new Map(); // by id: { version, entry }. With no version, only this page has it.
  #nodes = new Map(); // by key
  #filled;
  #pending = [];
  #busy = false;
  #earlier = false;
  #loaded = false;
  #following = true;

  constructor(me, { say, tell, loadEarlier }) {
    this.#filled = fillings(`forms ${me.id}`);
    Object.assign(this, { say, tell, loadEarlier });
    this.top = h(".top");
    this.list = h(".messages");
    this.end = h(".end");
    const column = h(".column", this.top, this.list, this.end);
    this.scroller = h(".scroller", { role: "log", "aria-live": "off", tabindex: 0 }, column);
    this.jump = h(".jump", { hidden: true });
    this.node = h("main", this.scroller, this.jump);

    let before = 0;
    this.scroller.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.scroller;
      const near = scrollHeight - scrollTop - clientHeight < NEAR;
      if (near || scrollTop < before) this.#following = near;
      before = scrollTop;
      this.jump.hidden = this.#following;
    });
    const resized = new ResizeObserver(() => this.#following && this.follow());
    for (const node of [column, this.scroller]) resized.observe(node);
  }

  /** The versions that it has, by id. */
  get held() {
    return Object.fromEntries([...this.#entries].filter(([, e]) => e.version).map(([id, e]) => [id, e.version]));
  }

  follow() {
    this.#following = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  update({ changed, gone, busy, earlier }) {
    for (const [id, { version }] of this.#entries) {
      if (gone.includes(id) || (gone.length && !version)) this.#entries.delete(id);
    }
    gone.forEach(this.#filled.delete);
    const first = [...this.#entries.keys()].sort()[0] ?? "";
    for (const { id, version, entry } of changed) {
      this.#entries.set(id, { version, entry });
      if (this.#loaded && id > first && !entry.mine && !entry.growing) announce(plain(entry.blocks ?? []));
    }
    [this.#busy, this.#earlier, this.#loaded] = [busy, earlier, true];
    // What is being read stays where it is when more appears above it.
    const anchor = this.list.querySelector("article");
    const offset = anchor?.getBoundingClientRect().top;
    this.draw();
    if (!this.#following && anchor?.isConnected) this.scroller.scrollTop += anchor.getBoundingClientRect().top - offset;
  }

  /** Shows a message as sent. The gateway keeps none of a stranger's, so it may stay this page's. */
  accepted(id, said) {
    if (!this.#entries.has(id)) this.#entries.set(id, { entry: { ...said, mine: true } });
  }

  set pending(messages) {
    this.#pending = messages;
    this.draw();
  }

  translate() {
    this.#nodes.clear();
    this.scroller.ariaLabel = t("conversation");
    fill(this.jump, tool("down", t("latest"), () => this.follow(), ""));
    this.top.dataset.shows = "";
    this.draw();
  }

  draw() {
    const nodes = new Map();
    const place = (key, version, build) => {
      const old = this.#nodes.get(key);
      if (!nodes.has(key)) nodes.set(key, old?.version === version ? old : { version, node: build(old?.node) });
    };
    const ids = [...this.#entries.keys()].sort();
    for (const id of ids) {
      const { version = "sent", entry } = this.#entries.get(id);
      const day = dateOf(id).toLocaleDateString(language(), { dateStyle: "long" });
      place(day, "", () => h(".day", day));
      place(entry.key, version, (old) => (entry.mine ? this.#mine(entry, id) : this.#answer(entry, id, old)));
    }
    for (const said of this.#pending) place(said.key, "pending", () => this.#mine(said));

    // Only what changed is touched, so a selection and a half-filled form are left alone.
    const wanted = new Set([...nodes.values()].map((each) => each.node));
    const focused = this.list.contains(document.activeElement) && document.activeElement;
    for (const node of [...this.list.children]) if (!wanted.has(node)) node.remove();
    let next = this.list.firstChild;
    for (const node of wanted) {
      if (node === next) next = next.nextSibling;
      else this.list.insertBefore(node, next);
    }
    this.#nodes = nodes;
    if (focused && !focused.isConnected) this.#refocus(focused);

    this.#drawTop(this.#earlier ? "earlier" : this.#loaded && !nodes.size ? "welcome" : "nothing");
    const growing = this.#entries.get(ids.at(-1))?.entry.growing;
    if (!this.#busy) fill(this.end);
    else if (!this.end.firstChild) fill(this.end, logo(), h(".dots", { role: "img", "aria-label": t("working") }, h("i"), h("i"), h("i")));
    this.end.classList.toggle("joined", Boolean(growing));
  }

  /** After a press the keyboard goes on in the open card, or else where messages are written. */
  #refocus(lost) {
    const buttons = [...this.list.querySelectorAll("article:last-child .controls button")];
    const same = buttons.find((button) => button.textContent === lost.textContent && !button.className);
    if (same) same.focus();
    else if (!onTouch()) document.getElementById("text").focus();
  }

  #drawTop(shows) {
    if (this.top.dataset.shows === shows) return;
    this.top.dataset.shows = shows;
    const starter = (key) => h("button", { onclick: () => this.say(t(key)) }, t(key));
    fill(
      this.top,
      shows === "earlier" && h("button.quiet", { onclick: this.loadEarlier }, t("earlier")),
      shows === "welcome" && [
        logo(),
        h("h2", t("greeting")),
        h("p.muted", t("intro")),
        h(".starters", ["try_skills", "try_form", "try_file"].map(starter)),
      ],
    );
  }

  #time(id) {
    const date = dateOf(id);
    return h("time", { datetime: date.toISOString() }, date.toLocaleTimeString(language(), { timeStyle: "short" }));
  }

  #mine({ text, files = [] }, id) {
    return h(
      "article.mine",
      { class: id ? "" : "pending", "aria-label": t("you") },
      files.length > 0 && h(".files", files.map(file)),
      text && h("p.bubble", { dir: "auto" }, text),
      h(".meta", id ? this.#time(id) : t("sending")),
    );
  }

  #answer(entry, id, old) {
    const { blocks = [], files = [] } = entry;
    const asks = Boolean(entry.sheet || entry.buttons);
    if (!asks) this.#filled.delete(id);
    const body = h(
      ".body",
      { class: asks ? "card" : entry.asked ? "card settled" : "" },
      blocks.map(drawBlock),
      files.length > 0 && h(".files", files.map(file)),
      asks && controls(id, entry, this.#filled, this.tell),
    );
    const meta = h(".meta", !entry.growing && [this.#time(id), !asks && !entry.asked && blocks.length > 0 && copier(() => plain(blocks))]);
    const node = h("article.answer", { class: entry.growing ? "growing" : "", "aria-label": "Peergate" }, logo(), body, meta);
    if (!old?.classList.contains("growing") || asks) return node;
    // As it grows, the blocks that are finished keep their nodes.
    const [drawn, fresh] = [old.querySelector(".body"), [...body.children]];
    const same = fresh.findIndex((block, n) => !block.isEqualNode(drawn.children[n]));
    while (drawn.children.length > (same < 0 ? fresh.length : same)) drawn.lastChild.remove();
    drawn.append(...fresh.slice(drawn.children.length));
    old.lastChild.replaceWith(meta);
    old.className = node.className;
    return old;
  }
}
