import { h } from "../../dom.js";
import { at, get } from "../api.js";
import { count, duration, moment, NONE, percent, when } from "../format.js";
import { facts, link, listing, nameOf, none, panel, state, table, tabs, whose } from "../parts.js";
import { opener, readConversation } from "../private.js";
import { address, changed, here } from "../route.js";
import { timeline } from "../timeline.js";
import { named, t } from "../words.js";

const outcome = (turn) =>
  turn.failure ? h("span.badge.dot.bad", named("failure", turn.failure)) : state(turn.state);

function source({ chat, source, is_command }) {
  if (chat?.startsWith("workflow:")) return t(source === "parent" ? "source.step" : "source.workflow");
  return named("source", is_command ? "command" : source);
}

const took = (turn) => (turn.ended_at ? duration(turn.ended_at - turn.started_at) : NONE);
const toTurn = (id) => link(address(`turns/${id}`), t("turn.n", { id }));

export const turnColumns = (withPeer = true) =>
  [
    withPeer && [t("peer"), whose],
    [t("turn"), (turn) => toTurn(turn.id)],
    [t("source"), source, "minor"],
    [t("state"), outcome, "corner"],
    [t("took"), took, "number"],
    [t("started"), (turn) => when(turn.started_at), "number"],
  ].filter(Boolean);

export function tools() {
  const { peer, conversation } = here().query;
  const only = conversation ? t("conversation.n", { id: conversation }) : peer && t("peer.n", { id: peer });
  return [
    tabs("only", [["", t("all")], ["unfinished", t("unfinished")], ["failed", t("state.failed")]]),
    only && h("a.button", { href: changed({ peer: null, conversation: null }), title: t("unfilter") }, only, " ×"),
  ];
}

export async function show({ query: { after, only, peer, conversation } }) {
  const page = await get("/traces", { after, only, peer, conversation });
  return panel(null, null, listing(page, turnColumns(), only ? none("match", "search") : none("turns")));
}

export async function showOne({ id }) {
  const { turn, spans, children, ...used } = await get(at`/traces/${id}`);
  const { conversation } = turn;
  const cached = used.cached_tokens > 0 && t("cached.share", { share: percent(used.cached_tokens / used.input_tokens) });
  return {
    title: t("turn.n", { id: turn.id }),
    about: moment(turn.started_at),
    body: [
      panel(whose(turn), opener(t("conversation.open"), nameOf(turn), readConversation(conversation)),
        facts([
          [t("state"), outcome(turn)],
          [t("source"), turn.parent ? toTurn(turn.parent) : source(turn)],
          [t("conversation"), link(address("turns", { conversation }), t("conversation.n", { id: conversation }))],
          [t("took"), took(turn)],
          [t("tokens.in"), [count(used.input_tokens), cached && h("span.muted.small", " ", cached)]],
          [t("tokens.out"), count(used.output_tokens)],
        ]),
      ),
      timeline(turn, spans),
      children.length > 0 && panel(t("children"), null, table(children, turnColumns(false))),
    ],
  };
}
