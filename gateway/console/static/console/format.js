// Numbers and times, as the reader's language writes them. Times arrive as Unix seconds.

import { h } from "../dom.js";
import { t } from "./words.js";

const locale = () => document.documentElement.lang;
const formats = new Map();

// Making a formatter costs far more than using one, and a table uses hundreds.
function formatter(Kind, options) {
  const key = Kind.name + locale() + JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Kind(locale(), options));
  return formats.get(key);
}

const number = (value, options) => formatter(Intl.NumberFormat, options).format(value);
const date = (value, options) => formatter(Intl.DateTimeFormat, options).format(value);
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const unitOf = (seconds) => UNITS.find(([, size]) => Math.abs(seconds) >= size);

export const NONE = "–";
export const count = (value) => number(value, {});
export const compact = (value) => number(value, { notation: "compact", maximumFractionDigits: 1 });
export const percent = (share) => number(share, { style: "percent" });

export function dollars(value) {
  if (value == null) return NONE;
  const digits = value > 0 && value < 0.1 ? { maximumFractionDigits: 4 } : {};
  return number(value, { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol", ...digits });
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  const [unit, size] = unitOf(seconds) ?? ["millisecond", 0.001];
  return number(seconds / size, { style: "unit", unit, maximumFractionDigits: size < 1 ? 0 : 1 });
}

export const moment = (at) => date(at * 1000, { dateStyle: "medium", timeStyle: "medium" });

/** A calendar day such as "2027-03-14", which no time zone moves. */
export const day = (iso) => date(new Date(iso), { month: "short", day: "numeric", timeZone: "UTC" });

/** "3 min. ago" or "in 2 hr.", with the exact time on hover. */
export function when(at) {
  if (at == null) return NONE;
  const ahead = at - Date.now() / 1000;
  const attributes = { datetime: new Date(at * 1000).toISOString(), title: moment(at) };
  if (Math.abs(ahead) < 60) return h("time", attributes, t(ahead > 5 ? "soon" : "just.now"));
  const [unit, size] = unitOf(ahead);
  return h("time", attributes, formatter(Intl.RelativeTimeFormat, { style: "short" }).format(Math.round(ahead / size), unit));
}
