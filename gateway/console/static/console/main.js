// Signs in, then shows the console or says how to get in.

import { onLanguage, switches } from "../choices.js";
import { fill, h } from "../dom.js";
import { toast } from "./acting.js";
import { signIn, signOut } from "./api.js";
import { frame } from "./frame.js";
import { verbatim } from "./parts.js";
import { t } from "./words.js";

let close, redraw;

function show(draw) {
  close?.();
  redraw = () => show(draw);
  close = draw();
}

function door(why) {
  document.title = "Peergate";
  fill(document.body,
    h("main.door",
      h(".card",
        h("img", { src: "/static/icon.svg", alt: "" }),
        h("h1", t("door")),
        why && h("p.notice.warn", { role: "alert" }, why()),
        h("p.muted", t("door.how")),
        verbatim("peergate console"),
        h("p.muted.small", t("door.once")),
      ),
      h("footer", switches()),
    ),
  );
}

const leave = () => signOut().then(() => show(door), (error) => toast(error.message, "bad"));
const codeInAddress = () => new URLSearchParams(location.hash.slice(1)).get("code");

async function enter() {
  const code = codeInAddress();
  if (code) history.replaceState(null, "", "/");
  try {
    // A used link does no harm in the browser that used it.
    await signIn(code).catch((error) => (code && error.status === 401 ? signIn() : Promise.reject(error)));
  } catch (error) {
    return show(() => door(error.status === 401 ? code && (() => t("door.used")) : () => error.message));
  }
  show(() => frame(leave));
}

addEventListener("hashchange", () => codeInAddress() && enter());
addEventListener("signedout", () => show(() => door(() => t("door.ended"))));
onLanguage(() => {
  redraw();
  document.getElementById("language").focus();
});
enter();
