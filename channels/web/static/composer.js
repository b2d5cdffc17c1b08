// Where a message is written, and its files are attached.

import { fill, h } from "/static/dom.js";
import { kept, upload } from "./api.js";
import { bytes, icon, onTouch, tool } from "./parts.js";
import { Suggestions } from "./suggestions.js";
import { t } from "./words.js";

const COMPOSING = 229; // Safari ends a composition before the Enter that ends it, but marks it so

export class Composer {
  #files = []; // { name, size, id, progress, cancel }; it has an id once it is uploaded
  #uploads = Promise.resolve(); // one at a time, as a browser has few connections
  #waiting = false; // Send was pressed during an upload
  #busy = false;

  constructor(me, { say, stop }) {
    Object.assign(this, { me, say, stop });
    this.box = h("textarea", {
      id: "text",
      rows: 1,
      dir: "auto",
      "aria-autocomplete": "list",
      "aria-controls": "suggestions",
      oninput: () => this.#typed(),
      onkeydown: (event) => this.#pressed(event),
      onpaste: (event) => this.#pasted(event),
    });
    this.box.value = kept.get(`draft ${me.id}`) ?? "";
    this.suggestions = new Suggestions(this.box, me.commands, (text, complete) => {
      this.box.value = text;
      if (complete) this.#send();
      else this.#typed();
    });
    this.picker = h("input", { type: "file", multiple: true, hidden: true });
    this.picker.addEventListener("change", () => {
      this.attach([...this.picker.files]);
      this.picker.value = "";
    });
    this.notice = h("p.notice.warn", { role: "alert", hidden: true });
    [this.tray, this.left, this.right] = [h(".tray"), h(".tools"), h(".tools")];
    this.hint = h("p.hint");
    const frame = h(".composer", this.suggestions.node, this.tray, h(".line", this.left, this.box, this.right));
    this.node = h("footer", h(".column", this.notice, frame, this.hint, this.picker));
  }

  translate() {
    this.box.placeholder = t("placeholder");
    this.box.ariaLabel = t("message");
    fill(this.hint, t("keys"));
    fill(this.left, tool("attach", t("attach"), () => this.picker.click()));
    this.stopper = tool("stop", t("stop"), () => (this.stop(), this.focus()), "stop");
    this.sender = tool("send", t("send"), () => this.#send(), "primary");
    this.sender.addEventListener("mousedown", (event) => event.preventDefault()); // a phone's keyboard stays
    fill(this.right, this.stopper, this.sender);
    this.#drawTray();
  }

  focus() {
    if (!onTouch()) this.box.focus();
  }

  set busy(busy) {
    this.#busy = busy;
    this.#drawState();
  }

  tell(text) {
    fill(this.notice, text);
    this.notice.hidden = !text;
  }

  /** Takes back the text of a message that was refused. */
  restore(text) {
    this.box.value = [text, this.box.value].filter(Boolean).join("\n");
    this.#typed();
  }

  attach(files) {
    this.tell("");
    for (const file of files) {
      const { name, size } = file;
      if (size > this.me.max_file) this.tell(t("too_large", { name, limit: bytes(this.me.max_file) }));
      else if (this.#files.length >= this.me.max_files) this.tell(t("too_many", { limit: this.me.max_files }));
      else {
        const item = { name, size, progress: h("progress", { value: 0 }), cancel: new AbortController() };
        this.#files.push(item);
        this.#uploads = this.#uploads.then(() => this.#upload(item, file));
      }
    }
    this.#drawTray();
    this.focus();
  }

  async #upload(item, file) {
    try {
      item.id = await upload(file, (share) => (item.progress.value = share || 0), item.cancel.signal);
    } catch (error) {
      if (!item.cancel.signal.aborted) this.tell(t(error.message, item));
      this.#remove(item);
    }
    this.#drawTray();
    if (this.#waiting) this.#send();
  }

  #remove(item) {
    item.cancel.abort();
    this.#files = this.#files.filter((each) => each !== item);
    this.#waiting = false;
    this.#drawTray();
  }

  #pasted(event) {
    // An office program puts a picture of the text beside the text.
    if (!event.clipboardData.files.length || event.clipboardData.getData("text/plain")) return;
    event.preventDefault();
    this.attach([...event.clipboardData.files]);
  }

  #pressed(event) {
    if (event.isComposing || event.keyCode === COMPOSING) return;
    if (this.suggestions.handles(event)) return event.preventDefault();
    // A phone's keyboard has no Shift+Enter, so there Enter starts a line.
    const sends = !onTouch() || event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && !event.shiftKey && sends) {
      event.preventDefault();
      this.#send();
    }
  }

  #typed() {
    kept.set(`draft ${this.me.id}`, this.box.value);
    this.suggestions.refresh();
    this.#drawState();
  }

  #send() {
    const text = this.box.value.trim();
    this.#waiting = this.#files.some((item) => !item.id);
    if (this.#waiting || !(text || this.#files.length)) return this.#drawState();
    this.say(text, this.#files.map(({ id, name, size }) => ({ id, name, size })));
    [this.box.value, this.#files] = ["", []];
    this.#drawTray();
    this.#typed();
  }

  #drawTray() {
    const chip = (item) =>
      h(
        ".file",
        icon("file"),
        h("span.about", h("bdi", item.name), item.id ? h("span.muted.small", bytes(item.size)) : item.progress),
        tool("close", t("remove", item), () => (this.#remove(item), this.focus())),
      );
    fill(this.tray, this.#files.map(chip));
    this.#drawState();
  }

  #drawState() {
    const empty = !this.box.value.trim() && !this.#files.length;
    this.stopper.hidden = !this.#busy;
    this.sender.hidden = this.#busy && empty;
    this.sender.disabled = empty || this.#waiting;
    this.box.style.height = "auto";
    if (this.box.value) this.box.style.height = `${this.box.scrollHeight}px`;
  }
}
