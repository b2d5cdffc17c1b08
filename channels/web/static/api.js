// Requests to the gateway.

import { language } from "/static/choices.js";

/** An answer that trying again would not change. Its message names a phrase. */
export class Refused extends Error {
  constructor(answer) {
    super(answer.error ?? "invalid");
    this.answer = answer;
  }
}

let token = "none";

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Who is signed in, or null. */
export async function whoAmI() {
  const me = await persist(async () => read(await fetch("api/me")));
  token = me?.token ?? "none";
  return me;
}

async function read(response) {
  if (response.ok) return response.json();
  if (response.status >= 500 || response.status === 429) throw new Error("offline");
  throw refusal(await response.json().catch(() => ({})));
}

function refusal(answer) {
  // The session has ended, or another tab has signed in anew.
  if (["signed_out", "stale"].includes(answer.error)) dispatchEvent(new Event("sessionlost"));
  return new Refused(answer);
}

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export async function post(action, body = {}, signal = AbortSignal.timeout(40_000)) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": token };
  return read(await fetch(`api/${action}`, { method: "POST", headers, body: JSON.stringify(body, wellFormed), signal }));
}

/** Tries until the gateway has answered. */
export async function persist(attempt) {
  for (let wait = 0.25; ; wait = Math.min(2 * wait, 5)) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Refused) throw error;
    }
    await pause(wait);
  }
}

/** An act has one key however often it is sent, so it is done once. */
export function newAct(fields) {
  const key = [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0"));
  return { key: key.join(""), language: language(), ...fields };
}

export const deliver = (action, act) => persist(() => post(action, act));

/** Resolves to the file's id. Not with `fetch`, which cannot tell how far it has got. */
export const upload = (file, onProgress, signal) =>
  new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open("POST", "api/upload");
    request.responseType = "json";
    request.setRequestHeader("X-CSRF-Token", token);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onloadend = () => {
      if (request.status === 200) resolve(request.response.id);
      else reject(refusal(request.response ?? { error: "not_uploaded" }));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });

/** What this tab keeps over a reload. A browser may refuse it, or have no room. */
export const kept = {
  get(name) {
    try {
      return JSON.parse(sessionStorage.getItem(location.pathname + name));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      sessionStorage.setItem(location.pathname + name, JSON.stringify(value));
    } catch {
      // It then lasts as long as the page.
    }
  },
};
