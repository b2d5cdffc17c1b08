// The menu and the heading, and keeping the page under them up to date.

import { switches } from "../choices.js";
import { fill, h } from "../dom.js";
import { toasts } from "./acting.js";
import { get } from "./api.js";
import { compact } from "./format.js";
import { icon } from "./icons.js";
import { follow } from "./live.js";
import * as pages from "./pages.js";
import { badge, empty, panel, skeleton } from "./parts.js";
import { address, here, refresh } from "./route.js";
import { inUse, swap } from "./swap.js";
import { t } from "./words.js";

const MENU = {
  "": ["overview", "turns", "usage"],
  people: ["peers", "pairing", "approvals", "roles"],
  automation: ["schedules", "workflows"],
  records: ["dead", "audit"],
};
const WAITING = {
  pairing: ["pairing_requests", "warn"],
  approvals: ["cards", "warn"],
  dead: ["dead_letters", "bad"],
};

function links(counts) {
  const entry = (name) => {
    const [counted, tone] = WAITING[name] ?? [];
    const current = name === here().name ? "page" : null;
    return h("a", { href: address(name), "data-key": name, "aria-current": current },
      icon(name), t(name), counts?.[counted] > 0 && badge(compact(counts[counted]), tone));
  };
  return Object.entries(MENU).map(([group, names]) => [group && h("p", t(`menu.${group}`)), names.map(entry)]);
}

const failure = (error) =>
  panel(null, null,
    h("div", { class: error.status !== 404 && "bad", role: "alert" },
      error.status === 404
        ? empty("search", t("missing"), error.message)
        : empty("trouble", t("failed"), error.message, h("button", { onclick: refresh }, t("retry"))),
    ),
  );

/** Fills the document, and returns a function that ends its work. */
export function frame(leave) {
  const nav = h("nav", { "aria-label": t("menu"), onclick: () => unfold(false) });
  const unfold = (open) => (folder.ariaExpanded = open);
  const folder = h("button.quiet.square",
    { "aria-label": t("menu"), "aria-expanded": false, onclick: () => unfold(folder.ariaExpanded === "false") },
    icon("menu"),
  );
  const [back, title, about] = [h("div"), h("h1", { tabindex: -1 }), h("p")];
  const [pulse, tools, content] = [h("span.pulse.dot"), h(".tools"), h(".content")];
  const stale = h("p.notice.warn.stale", { role: "alert", hidden: true });
  fill(document.body,
    h("button.skip", { onclick: () => title.focus() }, t("skip")),
    h(".frame",
      h("aside.side",
        h(".brand", h("img", { src: "/static/icon.svg", alt: "" }), "Peergate", folder),
        h(".menu", nav,
          h("footer", switches(),
            h("button.quiet.square", { "aria-label": t("leave"), title: t("leave"), onclick: leave }, icon("leave")),
          ),
        ),
      ),
      h("main", h(".heading", h("div", back, title, about), pulse), stale, tools, content),
    ),
    toasts,
  );

  let counts, place, shown;
  let [newest, loading] = [0, false];

  async function load(route) {
    const status = get("/status");
    status.then((now) => swap(nav, links((counts = now.counts))), () => {});
    if (!(route.name in pages)) throw { status: 404, message: "" };
    const page = pages[route.name];
    if (route.id && page.showOne) return page.showOne(route);
    if (page.tools && !shown) swap(tools, page.tools());
    return { body: await page.show({ ...route, status }) };
  }

  async function update(unasked) {
    if (unasked && (loading || inUse(content))) return;
    const asked = ++newest;
    loading = true;
    const page = await load(here()).catch((error) => ({ error }));
    if (asked !== newest) return;
    loading = false;
    content.ariaBusy = false;
    // What was read before is still worth seeing while the gateway restarts.
    stale.hidden = !(page.error && shown && unasked);
    if (!stale.hidden) return fill(stale, t("stale"), " ", page.error.message);
    if (unasked && inUse(content)) return;
    shown = !page.error;
    if (page.title) fill(title, h("bdi", page.title));
    if (page.about) fill(about, page.about);
    swap(content, page.error ? failure(page.error) : page.body);
  }

  function arrive() {
    const { name, id } = here();
    const known = name in pages;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    if (place !== `${name}/${id}`) {
      document.title = known ? `${t(name)} · Peergate` : "Peergate";
      fill(back, id && known && h("a.back", { href: address(name) }, icon("back"), t(name)));
      fill(title, known ? t(name) : "Peergate");
      fill(about, known && !id && t(`${name}.about`));
      fill(tools);
      fill(content, skeleton());
      swap(nav, links(counts));
      if (place) title.focus();
      place = `${name}/${id}`;
    }
    scrollTo(0, 0);
    [content.ariaBusy, shown] = [true, false];
    update(false);
  }

  const ended = new AbortController();
  addEventListener("hashchange", arrive, { signal: ended.signal });
  addEventListener("stale", () => update(false), { signal: ended.signal });
  const unfollow = follow(() => update(true), (live) => {
    pulse.className = `pulse dot ${live ? "good" : "warn"}`;
    pulse.textContent = t(live ? "live" : "reconnecting");
  });
  arrive();
  return () => (ended.abort(), unfollow(), newest++);
}
