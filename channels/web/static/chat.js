// The page of someone who is signed in.

import { switches } from "/static/choices.js";
import { fill, h } from "/static/dom.js";
import { Refused, deliver, kept, newAct, pause, post } from "./api.js";
import { Composer } from "./composer.js";
import { Log } from "./log.js";
import { announcer, confirmed, logo, tool } from "./parts.js";
import { t } from "./words.js";

export class Chat {
  #outbox; // messages that the gateway has yet to acknowledge, in order
  #flushing = false;
  #online = true;
  #wantsEarlier = false;
  #asking = new AbortController();

  constructor(me) {
    this.me = me;
    const say = (text, files) => this.#say(text, files);
    this.composer = new Composer(me, { say, stop: () => deliver("stop", newAct()).catch(() => {}) });
    this.log = new Log(me, {
      say,
      tell: (text) => this.composer.tell(text),
      loadEarlier: () => {
        this.#wantsEarlier = true;
        this.#asking.abort();
      },
    });
    [this.header, this.status, this.veil] = [h("header"), h("span.status", { role: "status" }), h(".veil", { hidden: true })];
    fill(document.body, this.header, this.log.node, this.composer.node, this.veil, announcer);
    this.#outbox = kept.get(`outbox ${me.id}`) ?? [];
    this.translate();
    this.composer.focus();
    this.#takeDrops();
    // A browser has six connections to a site, so a hidden tab gives its own up.
    document.addEventListener("visibilitychange", () => this.#asking.abort());
    this.#flush();
    this.#sync();
  }

  translate() {
    const name = this.me.id === "operator" ? t("operator") : this.me.name;
    fill(
      this.header,
      logo(),
      h(".title", h("h1", "Peergate"), h(".under", h("bdi", name), this.status)),
      tool("new", t("new"), () => (this.#say("/new"), this.composer.focus())),
      switches(),
      tool("leave", t("sign_out"), () => this.#signOut()),
    );
    fill(this.veil, h("span", t("drop")));
    this.#connected(this.#online);
    this.composer.translate();
    this.log.translate();
  }

  #connected(online) {
    const text = t(online ? "online" : "offline");
    if (this.status.textContent !== text) fill(this.status, text);
    this.status.className = `status ${online ? "good" : "warn"}`;
    this.#online = online;
  }

  async #signOut() {
    if (!(await confirmed(t("sign_out_ask"), t("sign_out_why"), t("sign_out")))) return;
    for (const name of ["draft", "outbox", "forms"]) kept.set(`${name} ${this.me.id}`, null);
    await deliver("sign-out").catch(() => {});
    dispatchEvent(new Event("sessionlost"));
  }

  #say(text, files = []) {
    this.composer.tell("");
    this.#outbox.push(newAct({ text, files }));
    this.log.follow();
    this.#flush();
  }

  async #flush() {
    const show = () => {
      kept.set(`outbox ${this.me.id}`, this.#outbox);
      this.log.pending = this.#outbox;
    };
    show();
    if (this.#flushing) return;
    this.#flushing = true;
    for (let said; (said = this.#outbox[0]); show()) {
      try {
        this.log.accepted((await deliver("say", said)).id, said);
      } catch (error) {
        if (["signed_out", "stale"].includes(error.message)) return; // it goes after the next sign-in
        this.composer.restore(said.text);
        this.composer.tell(t(error.message));
      }
      this.#outbox.shift();
    }
    this.#flushing = false;
  }

  async #sync() {
    let [state, wait] = ["", 0.25];
    for (;;) {
      if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      const { signal } = (this.#asking = new AbortController());
      const asked = { state, held: this.log.held, earlier: this.#wantsEarlier };
      let news;
      try {
        news = await post("sync", asked, AbortSignal.any([signal, AbortSignal.timeout(40_000)]));
      } catch (error) {
        if (signal.aborted) continue;
        this.#connected(false);
        if (error instanceof Refused) wait = 5;
        await pause(wait);
        [state, wait] = ["", Math.min(2 * wait, 3)];
        continue;
      }
      [state, wait] = [news.state, 0.25];
      if (asked.earlier) this.#wantsEarlier = false;
      this.#connected(true);
      this.log.update(news);
      this.composer.busy = news.busy;
    }
  }

  #takeDrops() {
    const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
    addEventListener("dragover", (event) => {
      if (!carriesFiles(event)) return;
      event.preventDefault();
      this.veil.hidden = false;
    });
    this.veil.addEventListener("dragleave", () => (this.veil.hidden = true));
    addEventListener("drop", (event) => {
      if (!carriesFiles(event)) return;
      event.preventDefault();
      this.veil.hidden = true;
      this.composer.attach([...event.dataTransfer.files]);
    });
  }
}
