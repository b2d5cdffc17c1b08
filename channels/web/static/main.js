// Signs in with the code in the address, if there is one, and shows the chat or the way to it.

import { onLanguage, switches } from "/static/choices.js";
import { fill, h } from "/static/dom.js";
import { deliver, kept, whoAmI } from "./api.js";
import { Chat } from "./chat.js";
import { confirmed, copier, logo } from "./parts.js";
import { t } from "./words.js";

/** Resolves to why it failed, if it did. */
async function signIn(code, agreed = false) {
  try {
    await deliver("sign-in", { code, switch: agreed });
  } catch ({ message, answer }) {
    if (message !== "switch") return message === "invalid" ? "used" : message;
    if (await confirmed(t("switch_ask", answer), t("switch_why", answer), t("switch"))) return signIn(code, true);
  }
}

function drawDoor(problem) {
  const command = `peergate login ${decodeURIComponent(location.pathname.split("/")[2])}`;
  const card = h(
    ".card",
    logo(),
    h("h1", t("sign_in")),
    problem && h("p.notice.warn", { role: "alert" }, t(problem)),
    h("p.muted", t("sign_in_how")),
    h(".code.bare", h("pre", h("code", command)), copier(() => command)),
  );
  fill(document.body, h("main.door", card, h(".row", switches())));
}

const code = location.hash.slice(1);
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload()); // a link pasted into this tab

const problem = code ? await signIn(code) : kept.get("lost");
kept.set("lost", null);
const me = await whoAmI();
if (me) {
  const chat = new Chat(me);
  if (code && problem) chat.composer.tell(t(problem));
  onLanguage(() => chat.translate());
  const startAnew = () => {
    kept.set("lost", "signed_out");
    location.reload(); // which leaves nothing of the chat in the page
  };
  addEventListener("sessionlost", startAnew, { once: true });
} else {
  drawDoor(problem);
  onLanguage(() => drawDoor(problem));
}
