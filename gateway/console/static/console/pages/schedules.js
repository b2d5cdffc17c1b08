import { language } from "../../choices.js";
import { h } from "../../dom.js";
import { button } from "../acting.js";
import { at, get, post, remove } from "../api.js";
import { when } from "../format.js";
import { actions, lines, listing, nameOf, none, panel, state, whose } from "../parts.js";
import { opener, readParts } from "../private.js";
import { t } from "../words.js";

function standing({ paused, running, failures }) {
  const why = paused && paused !== "asked" ? t(`paused.${paused}`) : failures > 0 && t("failures", { n: failures });
  return lines(state(running ? "running" : paused ? "paused" : "active"), why);
}

function choices(job) {
  const path = at`/schedules/${job.id}`;
  const verb = job.paused ? "resume" : "pause";
  const values = { code: job.code, name: nameOf(job) };
  return actions(
    opener(t("prompt"), values.name, readParts(`${path}/open`)),
    button(t(verb), () => post(`${path}/${verb}`).then(() => t(`${verb}.done`, values))),
    button(t("delete"), () => remove(path).then(() => t("delete.done", values)), {
      look: "danger",
      confirm: { title: t("delete.ask", values), text: t("delete.text", values) },
    }),
  );
}

export async function show({ query: { after } }) {
  const columns = [
    [t("peer"), whose],
    [t("runs.when"), (job) => lines(job.rhythm[language()], [h("code", job.code), job.timezone && ` · ${job.timezone}`]), "wide"],
    [t("state"), standing],
    [t("runs.next"), (job) => when(job.next_at)],
    ["", choices],
  ];
  return panel(null, null, listing(await get("/schedules", { after }), columns, none("schedules")));
}
