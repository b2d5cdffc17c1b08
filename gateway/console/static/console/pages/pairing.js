import { h } from "../../dom.js";
import { ask, button, closer, modal } from "../acting.js";
import { get, post } from "../api.js";
import { moment, when } from "../format.js";
import { actions, listing, none, panel, state, tabs, who } from "../parts.js";
import { t } from "../words.js";

function asOwner() {
  const box = h("input", { type: "checkbox" });
  return [box, h("label.check", box, t("as.owner"))];
}

function makeCode() {
  const [box, fields] = asOwner();
  ask({ title: t("code.new"), text: t("code.about"), fields, verb: t("code.make") }, async () => {
    const { code, expires_at } = await post("/pairing/codes", { owner: box.checked });
    modal(t("code"), [
      h("p.muted", t("code.how", { until: moment(expires_at) })),
      h("pre.verbatim.secret", `/pair ${code}`),
      h("footer", closer(t("close"))),
    ]);
  });
}

// Each asks first and names the account: a stranger chooses their own name, and rows move.
function choices(row) {
  if (row.source === "config") return actions();
  const values = { name: row.name || row.who, who: row.who };
  const question = (verb) => ({ title: t(`${verb}.ask`, values), text: t(`${verb}.text`, values), verb: t(verb) });
  const decide = async (verb, more) => {
    const { still_configured } = await post(`/pairing/${verb}`, { who: row.who, ...more });
    return t(still_configured ? "still.configured" : `${verb}.done`, values);
  };
  const refusal = (verb) => button(t(verb), () => decide(verb), { look: "danger", confirm: question(verb) });
  const admit = () => {
    const [box, label] = asOwner();
    ask({ ...question("admit"), fields: !row.is_group && label }, () => decide("admit", { owner: box.checked }));
  };
  if (row.state === "pending") return actions(refusal("deny"), h("button.primary", { onclick: admit }, t("admit")));
  return actions(row.state === "denied" ? h("button", { onclick: admit }, t("admit")) : refusal("revoke"));
}

export const tools = () => [
  tabs("state", [["", t("all")], ...["pending", "owner", "member", "denied"].map((each) => [each, t(`state.${each}`)])]),
  h("button.last", { onclick: makeCode }, t("code.new")),
];

export async function show({ query }) {
  const columns = [
    [t("account"), (row) => who(row.name || row.who, row.name && row.who, { group: row.is_group })],
    [t("state"), (row) => state(row.state)],
    [t("source"), (row) => t(`from.${row.source}`, row)],
    [t("since"), (row) => when(row.at)],
    ["", choices],
  ];
  const page = await get("/pairing", { state: query.state, after: query.after });
  const nothing = query.state && query.state !== "pending" ? none("match", "search") : none("pairing");
  return panel(null, null, listing(page, columns, nothing, (row) => `${row.source} ${row.who}`));
}
