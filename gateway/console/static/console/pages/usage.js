import { h } from "../../dom.js";
import { get } from "../api.js";
import { bars, legend, meter } from "../charts.js";
import { compact, count, dollars, percent } from "../format.js";
import { figure, none, panel, table, tabs, whose } from "../parts.js";
import { t } from "../words.js";

const COLOURS = 4;
const tokens = (used) => used.input_tokens + used.output_tokens;
const MEASURES = {
  cost: { of: (used) => used.dollars, format: dollars, least: 0.004 },
  tokens: { of: tokens, format: compact },
  calls: { of: (used) => used.calls, format: compact },
};

export const tools = () => [
  tabs("days", [["7", t("days.n", { n: 7 })], ["", t("days.n", { n: 30 })], ["90", t("days.n", { n: 90 })]]),
  tabs("by", [["", t("cost")], ["tokens", t("tokens")], ["calls", t("calls")]]),
];

/** By model. Those that there is no colour left for share the last. */
export function daily({ days, models }, by = "cost") {
  const { of, format, least } = MEASURES[by];
  const names = Object.keys(models).sort((a, b) => of(models[b]) - of(models[a]));
  const own = names.length > COLOURS ? COLOURS - 1 : COLOURS;
  const groups = [...names.slice(0, own).map((name) => [name]), names.slice(own)].filter((group) => group.length);
  const series = groups.map((group, colour) => ({
    colour,
    name: group.length > 1 ? t("others") : group[0],
    of: (day) => group.reduce((sum, name) => sum + (day.models[name] ? of(day.models[name]) : 0), 0),
  }));
  return panel(t(`${by}.daily`), legend(series), names.length ? bars(days, series, format, least) : none("usage"));
}

function spenders(title, rows, is_group) {
  if (!rows.length) return null;
  const most = Math.max(...rows.map((row) => row.total.dollars));
  const columns = [
    [t("peer"), (row) => whose({ ...row, is_group })],
    [t("tokens"), (row) => compact(tokens(row.total)), "number"],
    [t("cost"), (row) => dollars(row.total.dollars), "number"],
    [t("share"), (row) => meter(row.total.dollars, most), "minor"],
  ];
  return panel(title, null, table(rows, columns, (row) => row.peer));
}

// Ranking reads a month of everyone's spending, which is too much to repeat at each live update.
let ranked;
async function ranking() {
  if (!ranked || Date.now() > ranked.until) ranked = { top: await get("/usage/top"), until: Date.now() + 60_000 };
  return ranked.top;
}

export async function show({ query }) {
  const [usage, top] = await Promise.all([get("/usage", { days: query.days }), ranking()]);
  const { total, days } = usage;
  const models = Object.entries(usage.models).map(([id, used]) => ({ id, ...used }));
  const average = (value, format) => ({ note: t("per.day", { value: format(value / days.length) }) });
  return [
    h(".figures",
      figure(t("cost"), dollars(total.dollars), average(total.dollars, dollars)),
      figure(t("calls"), count(total.calls), average(total.calls, compact)),
      figure(t("tokens.in"), compact(total.input_tokens), {
        note: t("cached.share", { share: percent(total.cached_tokens / (total.input_tokens || 1)) }),
      }),
      figure(t("tokens.out"), compact(total.output_tokens), average(total.output_tokens, compact)),
    ),
    total.unpriced_tokens > 0 && h("p.notice.warn", t("unpriced", { count: compact(total.unpriced_tokens) })),
    daily(usage, Object.hasOwn(MEASURES, query.by) ? query.by : "cost"),
    models.length > 0 && panel(t("by.model"), null,
      table(models.sort((a, b) => b.dollars - a.dollars), [
        [t("model"), (row) => row.id, "wide"],
        [t("calls"), (row) => count(row.calls), "number"],
        [t("tokens.in"), (row) => compact(row.input_tokens), "number minor"],
        [t("tokens.cached"), (row) => compact(row.cached_tokens), "number minor"],
        [t("tokens.out"), (row) => compact(row.output_tokens), "number"],
        [t("cost"), (row) => (row.unpriced_tokens && !row.dollars ? t("no.price") : dollars(row.dollars)), "number"],
      ]),
    ),
    h(".pair", spenders(t("top.people"), top.people, false), spenders(t("top.groups"), top.groups, true)),
  ];
}
