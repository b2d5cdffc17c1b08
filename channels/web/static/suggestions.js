// The list above the box: commands while one is being typed, and then its values.

import { language } from "/static/choices.js";
import { fill, h } from "/static/dom.js";
import { post } from "./api.js";
import { t } from "./words.js";

export class Suggestions {
  node = h(".suggestions.card", { id: "suggestions", role: "listbox", hidden: true });
  #items = [];
  #at = -1;
  #asked = 0;

  /** `take(text, complete)` puts a choice in the box. */
  constructor(box, commands, take) {
    Object.assign(this, { box, commands, take });
    this.node.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
    box.addEventListener("blur", () => this.close());
  }

  async refresh() {
    const asked = ++this.#asked;
    const [, word, typed] = /^[/／]([a-z_]*)(?: (.{0,200}))?$/i.exec(this.box.value) ?? [];
    const name = word?.toLowerCase();
    if (name === undefined) return this.close();
    if (typed === undefined) {
      const fitting = this.commands.filter((command) => command.name.startsWith(name));
      const item = (command) => ({
        label: `/${command.name}`,
        about: command.descriptions[language()],
        text: `/${command.name}${command.takes_text ? " " : ""}`,
        complete: !command.takes_text,
      });
      // A name that is typed in full is sent by Enter as it is.
      const guesses = name && !fitting.some((command) => command.name === name);
      return this.#show(fitting.map(item), guesses ? 0 : -1);
    }
    this.#show([], -1);
    if (!this.commands.some((command) => command.name === name && command.suggests)) return;
    const values = await post("suggest", { command: name, typed }).catch(() => []);
    const item = (value) => ({ label: value, text: `/${name} ${value}`, complete: true });
    if (asked === this.#asked) this.#show(values.map(item), -1);
  }

  close() {
    this.#asked++;
    this.#show([], -1);
  }

  /** Whether the key was for the list. */
  handles({ key, shiftKey }) {
    const count = this.#items.length;
    if (!count || shiftKey) return false;
    if (key === "Escape") this.close();
    else if (key === "ArrowDown") this.#show(this.#items, (this.#at + 1) % count);
    else if (key === "ArrowUp") this.#show(this.#items, (Math.max(this.#at, 0) + count - 1) % count);
    else if (key === "Tab") this.take(this.#items[Math.max(this.#at, 0)].text, false);
    else if (key === "Enter" && this.#at >= 0) this.#choose(this.#items[this.#at]);
    else return false;
    return true;
  }

  #choose({ text, complete }) {
    this.take(text, complete);
  }

  #show(items, at) {
    [this.#items, this.#at] = [items, at];
    const option = (item, n) =>
      h(
        ".option",
        { id: `option-${n}`, role: "option", "aria-selected": n === at, onclick: () => this.#choose(item) },
        h("span.name", item.label),
        item.about && h("span.muted", item.about),
      );
    fill(this.node, items.map(option));
    this.node.hidden = !items.length;
    this.node.ariaLabel = t("suggestions");
    const chosen = this.node.children[at];
    chosen?.scrollIntoView({ block: "nearest" });
    if (chosen) this.box.setAttribute("aria-activedescendant", chosen.id);
    else this.box.removeAttribute("aria-activedescendant");
  }
}
