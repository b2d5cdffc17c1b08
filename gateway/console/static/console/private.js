// People's own words. They are asked for only after a warning, and last as long as their dialog.

import { h } from "../dom.js";
import { ask, closer, modal } from "./acting.js";
import { at, post } from "./api.js";
import { icon } from "./icons.js";
import { verbatim } from "./parts.js";
import { named, t } from "./words.js";

/** A button that asks first. `open` makes the logged request and shows the answer. */
export function opener(label, name, open, look) {
  const question = { title: t("private"), text: t("private.text", { name }), verb: t("private.open") };
  return h("button", { class: look, onclick: () => ask(question, open) }, icon("lock"), label);
}

export function reader(title, content, buttons) {
  const logged = h("p.notice.warn.small", t("private.logged"));
  return modal(title, [logged, content, h("footer", closer(t("close")), buttons)], { wide: true });
}

/** The parts of a card, a dead letter or a schedule. */
export const contents = ({ parts }) =>
  parts.map(({ label, text }) => h(".field", label && h("span", label), verbatim(text)));

export const readParts = (path, title) => async () => {
  const content = await post(path);
  reader(content.title || title, contents(content));
};

function line({ kind, name, text }) {
  const code = kind === "call" || kind === "result";
  return h(".said", h(".lines", h("span", named("line", kind)), name && h("bdi", name)), code ? verbatim(text) : h("p", text));
}

export const readConversation = (id) => async () => {
  const said = h("div");
  const problem = h("p.notice.bad", { role: "alert", hidden: true });
  const more = h("button", { type: "button" }, t("more"));
  let after = "";

  async function read() {
    const page = await post(at`/conversations/${id}/open`, { after });
    said.append(...page.items.map(line));
    after = page.next;
    more.hidden = !after;
    return page;
  }

  more.onclick = async () => {
    if (more.ariaDisabled) return;
    [more.ariaDisabled, problem.hidden] = [true, true];
    const known = said.children.length;
    await read().catch((error) => Object.assign(problem, { textContent: error.message, hidden: false }));
    more.ariaDisabled = null;
    const first = said.children[known];
    if (first) Object.assign(first, { tabIndex: -1 }).focus();
  };
  const { title, items } = await read();
  reader(title || t("conversation.n", { id }), [said, !items.length && h("p.muted", t("none.text")), problem], more);
};
