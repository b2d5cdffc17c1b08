import { button } from "../acting.js";
import { at, get, post, remove } from "../api.js";
import { count, when } from "../format.js";
import { actions, listing, nameOf, none, panel, whose } from "../parts.js";
import { opener, readParts } from "../private.js";
import { t } from "../words.js";

const replay = (ids) => async () => t("replay.done", { n: count((await post("/dead-letters/replay", { ids })).count) });

const drop = (mail) =>
  button(t("delete"), () => remove(at`/dead-letters/${mail.id}`).then(() => t("drop.done")), {
    look: "danger",
    confirm: { title: t("drop.ask", { name: nameOf(mail) }), text: t("drop.text") },
  });

export async function show({ query: { after } }) {
  const page = await get("/dead-letters", { after });
  const read = (mail) => opener(t("read"), nameOf(mail), readParts(at`/dead-letters/${mail.id}/open`, t("message")));
  const columns = [
    [t("to"), whose],
    [t("why"), (mail) => mail.error, "wide"],
    [t("written"), (mail) => when(mail.created_at)],
    ["", (mail) => actions(read(mail), button(t("replay"), replay([mail.id])), drop(mail))],
  ];
  const all = button(t("replay.all"), replay(null), { confirm: { title: t("replay.ask"), text: t("replay.text") } });
  return panel(page.items.length > 0 && t("undelivered"), all, listing(page, columns, none("dead")));
}
