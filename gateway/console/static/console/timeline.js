// A turn's steps, each as a bar on one scale of time.

import { h } from "../dom.js";
import { legend } from "./charts.js";
import { count, duration } from "./format.js";
import { icon } from "./icons.js";
import { lines, none, panel } from "./parts.js";
import { named, t } from "./words.js";

const FAMILIES = { input: "delivery", recall: "tool", summary: "model", approval: "wait", question: "wait" };
const FINE = ["ok", "sent", "approved", "denied", "open", "waiting", "held"];

function step(span, place) {
  const { kind, name, status, started_at, ended_at } = span;
  const family = FAMILIES[kind] ?? kind;
  const details = [
    kind === "delivery" ? named("post", name) : name,
    span.input_tokens > 0 && t("tokens.both", { in: count(span.input_tokens), out: count(span.output_tokens) }),
    status !== "ok" && named("failure", named("state", status)),
  ];
  return h(`li.series-${FINE.includes(status) ? family : "failed"}`,
    h(".step", icon(kind === "input" ? "input" : family), lines(named("span", kind), details.filter(Boolean).join(" · "))),
    h(".track", { "aria-hidden": true }, h("i", { style: place(started_at, ended_at) })),
    h("span.took", kind !== "input" && duration(ended_at && ended_at - started_at)),
  );
}

export function timeline(turn, spans) {
  if (!spans.length) return panel(t("timeline"), null, none("steps", "turns"));
  const now = Date.now() / 1000;
  // A dead letter never ends, and must not stretch the scale for ever.
  const ends = spans.map((span) => span.ended_at ?? (span.status === "open" ? now : span.started_at));
  const start = Math.min(turn.started_at, ...spans.map((span) => span.started_at));
  const end = Math.max(start + 0.001, ...ends);
  const share = (seconds) => `${(100 * seconds) / (end - start)}%`;
  const place = (from, to) => ({ left: share(from - start), width: share((to ?? end) - from) });
  const keys = ["model", "tool", "wait", "delivery"].map((colour) => ({ colour, name: t(`span.${colour}`) }));
  const marks = [0, 0.5, 1].map((part) => h("span", part ? duration(part * (end - start)) : "0"));
  return panel(t("timeline"), legend(keys),
    h("ol.timeline", h("li.ruler", { "aria-hidden": true }, h("div", marks)), spans.map((span) => step(span, place))),
  );
}
