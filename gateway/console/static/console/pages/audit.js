import { h } from "../../dom.js";
import { get } from "../api.js";
import { moment } from "../format.js";
import { badge, lines, listing, none, panel } from "../parts.js";
import { named, t } from "../words.js";

export async function show({ query: { after } }) {
  const act = ({ action }) => h(".row", named("act", action), action.startsWith("open_") && badge(t("private.tag"), "warn"));
  const columns = [
    [t("act"), act],
    [t("target"), (row) => row.target && h("code", row.target), "wide"],
    [t("actor"), (row) => lines(row.actor, row.address)],
    [t("time"), (row) => moment(row.at), "number double"],
  ];
  return panel(null, null, listing(await get("/audit", { after }), columns, none("audit")));
}
