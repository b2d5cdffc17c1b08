// A card's controls: its inputs, if it has any, and its buttons.

import { h } from "/static/dom.js";
import { deliver, newAct } from "./api.js";
import { t } from "./words.js";

const STYLES = { yes: "primary", no: "danger" };
const FEW = 6; // options that are shown side by side rather than in a menu

const caption = (tag, { label, required }) => h(tag, label, !required && h("span.optional", t("optional")));

function choice(type, input, label, n, required) {
  const box = h("input", { type, name: input.key, value: n, checked: input.chosen.includes(n), required });
  return h("label.choice", box, h("span", label));
}

function field(input) {
  const { key: name, kind, required, options } = input;
  if (kind === "tick") return h(".tick", choice("checkbox", input, input.label, 0, false));
  if (kind === "several" || (kind === "one" && options.length <= FEW)) {
    const type = kind === "one" ? "radio" : "checkbox";
    const boxes = options.map((label, n) => choice(type, input, label, n, required && kind === "one"));
    // A radio button cannot be cleared.
    if (kind === "one" && !required) boxes.push(choice(type, input, "—", "", false));
    return h("fieldset", caption("legend", input), h(".choices", boxes));
  }
  let control;
  if (kind === "one") {
    const listed = options.map((label, n) => h("option", { value: n, selected: input.chosen.includes(n) }, label));
    control = h("select", { name, required }, h("option", { value: "" }, t("choose")), listed);
  } else if (kind === "text") control = h("textarea", { name, required, rows: 3 }, input.text);
  else if (kind === "date") control = h("input", { type: "date", name, required, value: input.text, max: "9999-12-31" });
  else control = h("input", { type: "text", name, required, value: input.text, autocomplete: "off" });
  return h("label.field", caption("span", input), control);
}

function valuesOf(form, inputs) {
  const data = new FormData(form);
  const value = ({ key, kind }) =>
    ["line", "text", "date"].includes(kind) ? data.get(key) : data.getAll(key).filter(Boolean).map(Number);
  return Object.fromEntries(inputs.map((input) => [input.key, value(input)]));
}

function restore(form, values) {
  for (const control of form.querySelectorAll("[name]")) {
    const value = values[control.name];
    if (value === undefined) continue;
    if (["checkbox", "radio"].includes(control.type)) control.checked = value.map(String).includes(control.value);
    else control.value = String(value);
  }
}

/** `filled` keeps what is in the inputs by entry, so that a card can be drawn again. */
export function controls(id, { sheet, buttons = [] }, filled, tell) {
  const inputs = sheet?.inputs ?? [];

  async function press(data, values) {
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      tell((await deliver("press", newAct({ entry: id, data, values }))).notice);
    } catch (error) {
      tell(t(error.message));
    }
    form.ariaBusy = "false";
  }

  function check() {
    const values = valuesOf(form, inputs);
    for (const { key } of inputs.filter((input) => input.kind === "several" && input.required)) {
      form.querySelector(`[name="${key}"]`).setCustomValidity(values[key].length ? "" : t("pick_one"));
    }
    return values;
  }

  // The second half of a double click could land on the next card.
  const button = ({ label, data, style }) =>
    h("button", { type: "button", class: STYLES[style], onclick: ({ detail }) => detail < 2 && press(data) }, label);
  const form = h(
    "form.controls",
    {
      oninput: () => filled.set(id, check()),
      onsubmit(event) {
        event.preventDefault();
        press(sheet.submit.data, check());
      },
    },
    inputs.map(field),
    h(".row", sheet && h("button.primary", { type: "submit" }, sheet.submit.label), buttons.flat().map(button)),
  );
  restore(form, filled.get(id) ?? {});
  check();
  return form;
}
