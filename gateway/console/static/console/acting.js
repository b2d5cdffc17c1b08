// Buttons that change something: asking first, doing it once, and saying how it went.

import { h } from "../dom.js";
import { refresh } from "./route.js";
import { t } from "./words.js";

export const toasts = h(".toasts", { role: "status" });

export function toast(text, tone) {
  const note = h("p", { class: tone }, text);
  toasts.append(note);
  setTimeout(() => note.remove(), tone ? 9000 : 4000);
}

export const closer = (label) =>
  h("button", { type: "button", onclick: ({ target }) => target.closest("dialog").close() }, label);

/** The focus starts on the title, so that a long text is read from its top and Enter does nothing. */
export function modal(title, content, { onsubmit, wide } = {}) {
  const onclose = () => (dialog.remove(), refresh());
  const dialog = h("dialog", { class: wide && "wide", "aria-label": title, onclose },
    h("form", { onsubmit: (event) => (event.preventDefault(), onsubmit?.()) },
      h("h2", { tabindex: -1 }, title),
      content,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Asks before `work`. If that fails, the dialog stays with the reason and with what was typed. */
export function ask({ title, text, fields, verb, danger }, work) {
  const problem = h("p.notice.bad", { role: "alert", hidden: true });
  const go = h("button", { class: danger ? "danger" : "primary" }, verb);
  const content = [text && h("p.muted", text), fields, problem, h("footer", closer(t("cancel")), go)];
  const dialog = modal(title, content, { onsubmit: () => attempt(go, problem, dialog, work) });
}

/** Does a dialog's work, once however often it is pressed. */
export async function attempt(pressed, problem, dialog, work) {
  if (pressed.ariaDisabled) return;
  pressed.ariaDisabled = true;
  try {
    const said = await work();
    dialog.close();
    if (said) toast(said);
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
  }
  pressed.ariaDisabled = null;
}

/** `work` returns what to say when it is done. `confirm` is what `ask` takes. */
export function button(label, work, { look, confirm } = {}) {
  async function onclick({ currentTarget: pressed }) {
    if (confirm) return ask({ verb: label, danger: look === "danger", ...confirm }, work);
    if (pressed.ariaDisabled) return;
    pressed.ariaDisabled = true; // `disabled` would drop the keyboard's focus
    try {
      const said = await work();
      if (said) toast(said);
    } catch (error) {
      toast(error.message, "bad");
    }
    pressed.ariaDisabled = null;
    refresh();
  }
  return h("button", { type: "button", class: look, onclick }, label);
}
