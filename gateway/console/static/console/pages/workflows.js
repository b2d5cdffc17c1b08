import { h } from "../../dom.js";
import { ask, button } from "../acting.js";
import { at, get, post, postJson } from "../api.js";
import { count, duration, when } from "../format.js";
import { actions, badge, lines, link, listing, none, panel, state, tabs, verbatim } from "../parts.js";
import { reader } from "../private.js";
import { address } from "../route.js";
import { named, t } from "../words.js";

const STATES = ["queued", "running", "done", "failed"];

function trigger(name) {
  const payload = h("textarea", { spellcheck: "false" }, "{}");
  const params = h("input", { spellcheck: "false", placeholder: "id=42&team=ops" });
  const fields = [
    h("label.field", h("span", t("payload")), payload),
    h("label.field", h("span", t("params")), params),
  ];
  ask({ title: t("trigger.ask", { name }), text: t("trigger.text"), fields, verb: t("run") }, async () => {
    const text = payload.value.trim() || "{}";
    try {
      JSON.parse(text);
    } catch (error) {
      throw new Error(t("not.json", { why: error.message }));
    }
    // It goes as it was typed, since parsing would round a long id.
    const given = JSON.stringify(Object.fromEntries(new URLSearchParams(params.value.trim())));
    await postJson(at`/workflows/${name}/runs`, `{"payload":${text},"params":${given}}`);
    location.hash = address(at`workflows/${name}`);
    return t("trigger.done", { name });
  });
}

const starter = (name, look) => h("button", { class: look, onclick: () => trigger(name) }, t("run"));

export async function show() {
  const counted = (each) => (flow) =>
    each === "failed" && flow.failed ? badge(count(flow.failed), "bad") : h("span", { class: !flow[each] && "muted" }, count(flow[each]));
  const columns = [
    [t("workflow"), ({ name, trigger }) => lines(link(address(at`workflows/${name}`), name), named("trigger", trigger)), "wide"],
    ...STATES.map((each) => [t(`state.${each}`), counted(each), each === "queued" ? "number minor" : "number"]),
    ["", ({ name }) => actions(h("a.button", { href: address(at`workflows/${name}`) }, t("runs")), starter(name))],
  ];
  return panel(null, null, listing(await get("/workflows"), columns, none("workflows"), (flow) => flow.name));
}

function choices({ id, workflow, status }) {
  const path = at`/workflows/${workflow}/runs/${id}`;
  const result = async () => {
    const { result, error } = await post(`${path}/open`);
    const text = error || (typeof result === "string" ? result : JSON.stringify(result ?? null, null, 2));
    reader(t("run.n", { id }), verbatim(text));
  };
  const again = () => post(at`/workflows/${workflow}/replay`, { ids: [id] }).then(() => t("rerun.done"));
  const stop = () => post(`${path}/cancel`).then(() => t("stop.done"));
  if (status === "queued" || status === "running") {
    return actions(button(t("stop"), stop, { look: "danger", confirm: { title: t("stop.ask", { id }) } }));
  }
  return actions(status === "failed" && button(t("retry"), again), button(t("result"), result));
}

export async function showOne({ id, query: { status, after } }) {
  const name = decodeURIComponent(id);
  const page = await get(at`/workflows/${name}/runs`, { status, after });
  const short = (run) => h("code", run.id.slice(0, 8));
  const columns = [
    [t("run.id"), (run) => (run.conversation ? link(address("turns", { conversation: run.conversation }), short(run)) : short(run))],
    [t("state"), (run) => state(run.status), "corner"],
    [t("took"), (run) => duration(run.ended_at && run.ended_at - run.created_at), "number"],
    [t("started"), (run) => when(run.created_at), "number"],
    ["", choices],
  ];
  const filter = tabs("status", [["", t("all")], ...STATES.map((each) => [each, t(`state.${each}`)])]);
  return {
    title: name,
    about: t("runs.about"),
    body: [
      h(".row.apart", filter, starter(name, "primary")),
      panel(null, null, listing(page, columns, status ? none("match", "search") : none("runs", "workflows"))),
    ],
  };
}
