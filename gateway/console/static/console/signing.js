// Signs a channel in: WeChat by a QR code, the web chat by a link.

import { fill, h, s } from "../dom.js";
import { closer, modal, toast } from "./acting.js";
import { at, get, post, remove } from "./api.js";
import { skeleton } from "./parts.js";
import { t } from "./words.js";

const MARGIN = 4; // modules of white, which a scanner needs

function qrCode(rows) {
  const squares = rows.flatMap((row, y) => [...row].map((bit, x) => (bit === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  const size = rows.length + 2 * MARGIN;
  const attributes = { viewBox: `${-MARGIN} ${-MARGIN} ${size} ${size}`, role: "img", "aria-label": t("signing.qr") };
  return s("svg.qr", attributes, s("path", { d: squares.join("") }));
}

export async function signChannelIn(name) {
  const path = at`/channels/${name}/sign-in`;
  const stage = h(".stack", { "aria-live": "polite" }, skeleton());
  const digits = h("input", { required: true, inputmode: "numeric", autocomplete: "off" });
  let last, over, opening, answered;

  function show(step) {
    const { state, text, qr, link, account } = step;
    if (over || JSON.stringify(step) === last) return;
    [last, over] = [JSON.stringify(step), state === "done" || state === "failed"];
    if (state === "failed") return fill(stage, h("p.notice.bad", { role: "alert" }, text));
    if (state === "asking") {
      digits.value = "";
      fill(stage,
        answered === link && h("p.notice.warn", t("signing.again")),
        h("label.field", h("span", t("signing.digits")), digits),
        h("button.primary", t("send")),
      );
      answered = link;
      return digits.focus();
    }
    if (state === "done" && !link) {
      dialog.close();
      return toast(t("signing.done", { name, account }));
    }
    if (qr.length) {
      opening ??= text; // it only says to scan
      const news = text !== opening && h("p.centred", text);
      return fill(stage, h("p.muted", t("signing.scan")), qrCode(qr), news);
    }
    const safe = /^https?:\/\//.test(link);
    fill(stage,
      link ? [h("p.muted", t("signing.link")), h("pre.verbatim", link)] : skeleton(),
      safe && h("a.button.primary", { href: link, target: "_blank", rel: "noreferrer" }, t("signing.open")),
    );
  }

  const ask = (request) => request.then(show, (error) => show({ state: "failed", text: error.message }));
  const dialog = modal(t("signing", { name }), [stage, h("footer", closer(t("close")))], {
    onsubmit: () => ask(post(`${path}/answer`, { answer: digits.value })),
  });
  await ask(post(path));
  while (dialog.open && !over) {
    await new Promise((resolve) => (setTimeout(resolve, 500), (dialog.onclose = resolve)));
    if (dialog.open) await ask(get(path));
  }
  // A code that nobody watches must not stay good. Should this fail, it expires by itself.
  if (!over) remove(path).catch(() => {});
}
