import { h } from "../../dom.js";
import { get } from "../api.js";
import { bars } from "../charts.js";
import { compact, count, dollars, duration, NONE, when } from "../format.js";
import { actions, facts, figure, lines, link, none, panel, state, table } from "../parts.js";
import { address } from "../route.js";
import { signChannelIn } from "../signing.js";
import { named, t } from "../words.js";
import { turnColumns } from "./turns.js";

function health({ up, reason }) {
  if (up || reason === "signed_out" || reason === "connecting") return state(up ? "up" : reason);
  return h("span.badge.dot.bad", named("cause", reason));
}

const signer = ({ name, signs_in, up }) =>
  signs_in && h("button", { class: !up && "primary", onclick: () => signChannelIn(name) }, t("signing.start"));

function channels(rows) {
  const title = ({ name, platform }) => [named("platform", platform), name !== platform && h("span.muted", ` · ${name}`)];
  const columns = [
    [t("channel"), (row) => lines(title(row), !row.up && named("remedy", row.reason)), "wide"],
    [t("state"), health, "corner"],
    ["", (row) => actions(signer(row))],
  ];
  return panel(t("channels"), null, table(rows, columns, (row) => row.name));
}

function nodes(rows) {
  const columns = [
    [t("node"), (row) => lines(row.name, row.answering && t("node.answering")), "wide"],
    [t("state"), (row) => state(row.state === "up" ? "active" : row.state), "corner"],
    [t("node.receives"), (row) => row.receives.join(", ") || NONE],
    [t("node.chats"), (row) => count(row.chats)],
    [t("node.joined"), (row) => when(row.joined_at)],
  ];
  return rows.length > 0 && panel(t("nodes"), null, table(rows, columns));
}

function component([name, { status, reason }]) {
  const [kind, ...which] = name === "workflow queue" ? ["queue"] : name.split(" ");
  const tone = { ok: "fine", degraded: "warn", down: "bad" }[status];
  const why = status !== "ok" && ` · ${named("trouble", named("failure", reason))}`;
  return h("span.badge.dot", { class: tone }, [named("part", kind), ...which].join(" "), why);
}

function gateway({ healthy, components, counts, version, started_at, model, timezone }) {
  const parts = Object.entries(components).filter(([name]) => !name.startsWith("channel "));
  const counted = (name) => [t(`count.${name}`), counts ? count(counts[name]) : NONE];
  const minutes = Math.max(1, Math.floor((Date.now() / 1000 - started_at) / 60));
  return panel(t("gateway"), state(healthy ? "ok" : "degraded"),
    facts([
      ...["running_turns", "queued", "unsent", "peers", "conversations"].map(counted),
      [t("uptime"), duration(60 * minutes)],
      [t("version"), version],
      [t("timezone"), timezone],
      [t("model.default"), model],
    ]),
    h(".row.components", parts.map(component)),
  );
}

export async function show(route) {
  const status = await route.status;
  const top = h(".pair.level", channels(status.channels), gateway(status));
  const invalid = status.config_problem && h(".notice.warn.stack", t("config.invalid"), h("pre", status.config_problem));
  if (!status.counts) return [h("p.notice.bad", t("database.down")), invalid, top];
  const [usage, turns] = await Promise.all([get("/usage", { days: 14 }), get("/traces", { limit: 6 })]);
  const today = usage.days.at(-1).total;
  const waiting = (page, number, tone) =>
    figure(t(`waiting.${page}`), count(number), {
      href: address(page),
      tone: number > 0 && tone,
      note: t(number ? `waiting.${page}.note` : "waiting.none"),
    });
  const calls = [{ name: t("calls"), colour: 0, of: (day) => day.total.calls }];
  const tokens = t("tokens.n", { count: compact(today.input_tokens + today.output_tokens) });
  return [
    invalid,
    h(".figures",
      figure(t("cost.today"), dollars(today.dollars), { href: address("usage"), note: tokens }),
      waiting("pairing", status.counts.pairing_requests, "warn"),
      waiting("approvals", status.counts.cards, "warn"),
      waiting("dead", status.counts.dead_letters, "bad"),
    ),
    top,
    nodes(status.nodes),
    panel(t("calls.daily"), link(address("usage"), t("usage")),
      usage.total.calls ? bars(usage.days, calls, compact) : none("usage"),
    ),
    panel(t("turns.latest"), link(address("turns"), t("see.all")),
      turns.items.length ? table(turns.items, turnColumns()) : none("turns"),
    ),
  ];
}
