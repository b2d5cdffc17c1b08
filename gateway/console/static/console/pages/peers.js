import { h } from "../../dom.js";
import { at, get } from "../api.js";
import { compact, count, when } from "../format.js";
import { actions, badge, facts, link, listing, nameOf, none, panel, search, state, table, whose } from "../parts.js";
import { opener, readConversation } from "../private.js";
import { address } from "../route.js";
import { named, t } from "../words.js";
import { turnColumns } from "./turns.js";
import { daily } from "./usage.js";

const asRow = (peer) => ({ peer: peer.id, name: peer.name, chat: peer.chats[0], is_group: peer.kind === "group" });
const access = (peer) => state(peer.trust ?? "barred");
const chosen = (value) => value ?? h("span.muted", t("default"));

export const tools = () => search(t("peers.search"));

export async function show({ query: { q, after } }) {
  const columns = [
    [t("peer"), (peer) => whose(asRow(peer))],
    [t("kind"), (peer) => t(`kind.${peer.kind}`), "minor"],
    [t("access"), access],
    [t("role"), (peer) => chosen(peer.role), "minor"],
    [t("count.conversations"), (peer) => count(peer.conversations), "number"],
    [t("active"), (peer) => when(peer.active_at), "number"],
  ];
  const page = await get("/peers", { search: q, after });
  return panel(null, null, listing(page, columns, q ? none("match", "search") : none("peers")));
}

function conversations(page, name) {
  const title = ({ id, current }) =>
    h(".row", link(address("turns", { conversation: id }), t("conversation.n", { id })), current && badge(t("current"), "info"));
  const columns = [
    [t("conversation"), title],
    [t("source"), (row) => named("source", row.source), "minor"],
    [t("entries"), (row) => count(row.entries), "number"],
    [t("tokens"), (row) => compact(row.input_tokens + row.output_tokens), "number"],
    [t("active"), (row) => when(row.active_at ?? row.created_at), "number"],
    ["", (row) => actions(opener(t("read"), name, readConversation(row.id)))],
  ];
  return panel(t("count.conversations"), null, listing(page, columns, none("conversations", "input")));
}

export async function showOne({ id, query: { after } }) {
  const peer = await get(at`/peers/${id}`);
  const [talks, turns, usage] = await Promise.all([
    get("/conversations", { peer: id, after, limit: 10 }),
    get("/traces", { peer: id, limit: 6 }),
    get("/usage", { peer: id }),
  ]);
  const name = nameOf(asRow(peer));
  return {
    title: name,
    about: [t(`kind.${peer.kind}`), ...peer.chats].join(" · "),
    body: [
      panel(null, null,
        facts([
          [t("access"), access(peer)],
          ...["model", "role", "workspace", "approval", "timezone"].map((key) => [t(key), chosen(peer[key])]),
        ]),
      ),
      conversations(talks, name),
      turns.items.length > 0 &&
        panel(t("turns.latest"), link(address("turns", { peer: id }), t("see.all")), table(turns.items, turnColumns(false))),
      daily(usage, "tokens"),
    ],
  };
}
