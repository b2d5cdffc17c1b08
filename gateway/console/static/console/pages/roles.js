import { h } from "../../dom.js";
import { closer, modal } from "../acting.js";
import { get } from "../api.js";
import { count } from "../format.js";
import { actions, badge, lines, listing, none, panel, verbatim } from "../parts.js";
import { t } from "../words.js";

const allowed = (names) =>
  names?.length ? h(".row", names.map((name) => badge(name))) : h("span.muted", t(names ? "nothing" : "unrestricted"));

function details(role) {
  const field = (name, content) => h(".field", h("span", t(name)), content);
  const lists = ["tools", "skills", "mcp"].map((name) => field(name, allowed(role[name])));
  modal(role.name, [field("prompt", verbatim(role.prompt)), lists, h("footer", closer(t("close")))], { wide: true });
}

export async function show({ query: { after } }) {
  const usable = (cell) => (role) => !role.problem && cell(role);
  const columns = [
    [t("role"), (role) => lines([role.name, " ", role.problem && badge(t("unusable"), "bad")], role.problem || role.description), "wide"],
    [t("tools"), usable((role) => allowed(role.tools)), "wide"],
    [t("model"), usable((role) => role.model || h("span.muted", t("default")))],
    [t("peers"), (role) => count(role.peers), "number"],
    ["", usable((role) => actions(h("button", { onclick: () => details(role) }, t("details"))))],
  ];
  return panel(null, null, listing(await get("/roles", { after }), columns, none("roles"), (role) => role.name));
}
