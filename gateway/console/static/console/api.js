// The admin API. Paths are under /admin.

import { withQuery } from "./route.js";
import { t } from "./words.js";

const PATIENCE = 30_000;
let csrf = "";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function send(method, path, body) {
  const headers = { "X-CSRF-Token": csrf, "Content-Type": "application/json" };
  const options = { method, headers, body, signal: AbortSignal.timeout(PATIENCE) };
  const response = await fetch(`/admin${path}`, options).catch(() => {
    throw new Refusal(0, t("unreachable"));
  });
  if (response.ok) return response.json();
  if (response.status === 401 && csrf) {
    csrf = "";
    dispatchEvent(new Event("signedout"));
  }
  const said = await response.json().catch(() => ({})); // a proxy answers in its own way
  throw new Refusal(response.status, said.error ?? t("refused", { status: response.status }));
}

export const get = (path, query) => send("GET", withQuery(path, query));

async function change(method, path, body) {
  try {
    return await send(method, path, body);
  } catch (error) {
    if (error.status !== 403 || !csrf) throw error;
    await signIn(); // another tab may have begun a new session, which has another token
    return send(method, path, body);
  }
}

export const postJson = (path, text) => change("POST", path, text);
export const post = (path, body = {}) => postJson(path, JSON.stringify(body));
export const remove = (path) => change("DELETE", path);

/** With a link's code, or else with the cookie from before. */
export async function signIn(code) {
  ({ csrf } = await (code ? send("POST", "/session", JSON.stringify({ code })) : get("/session")));
}

export async function signOut() {
  await remove("/session");
  csrf = "";
}

/** A tag for a path, whose values are escaped: at`/cards/${id}/open`. */
export const at = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));
