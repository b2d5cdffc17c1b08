import { h } from "../../dom.js";
import { attempt } from "../acting.js";
import { at, get, post } from "../api.js";
import { NONE, when } from "../format.js";
import { actions, lines, link, listing, nameOf, none, panel, tabs, whose } from "../parts.js";
import { contents, opener, reader, readParts } from "../private.js";
import { address } from "../route.js";
import { named, t } from "../words.js";

// Nothing is approved unseen: the buttons come with the arguments.
async function review({ id }) {
  const content = await post(at`/cards/${id}/open`);
  const reason = h("input", { maxlength: 2000 });
  const problem = h("p.notice.bad", { role: "alert", hidden: true });
  const verdict = (word, look, approved) => {
    const decide = async () => {
      await post(at`/cards/${id}/decide`, { approved, reason: reason.value });
      return t(approved ? "approved" : "denied");
    };
    const onclick = ({ target }) => attempt(target, problem, dialog, decide);
    return h("button", { type: "button", class: look, onclick }, t(word));
  };
  const dialog = reader(content.title,
    [contents(content), h("label.field", h("span", t("reason")), reason), problem],
    [verdict("deny", "danger", false), verdict("approve", "primary", true)],
  );
}

function choice(card) {
  if (card.kind === "approval") return opener(t("review"), nameOf(card), () => review(card), "primary");
  if (card.kind === "knock") return h("a.button", { href: address("pairing", { state: "pending" }) }, t("pairing"));
  return card.kind === "question" && opener(t("read"), nameOf(card), readParts(at`/cards/${card.id}/open`, t("card.question")));
}

export const tools = () =>
  tabs("kind", [["", t("all")], ...["approval", "question", "knock"].map((kind) => [kind, t(`card.${kind}`)])]);

export async function show({ query: { kind, after } }) {
  const about = (card) => [card.tool && h("code", card.tool), card.tool && card.asker && " · ", h("bdi", card.asker)];
  const columns = [
    [t("asked.in"), whose],
    [t("kind"), (card) => lines(named("card", card.kind), about(card)), "wide"],
    [t("turn"), ({ turn }) => (turn ? link(address(`turns/${turn}`), t("turn.n", { id: turn })) : NONE)],
    [t("since"), (card) => when(card.created_at)],
    ["", (card) => actions(choice(card))],
  ];
  return panel(null, null, listing(await get("/cards", { kind, after }), columns, none("approvals")));
}
