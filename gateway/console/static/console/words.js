import { translator } from "../choices.js";
import en from "./words/en.js";
import zh from "./words/zh.js";

export const t = translator({ en, zh });

/** A word for a value that the gateway sent, or the value itself if there is none. */
export const named = (group, value) => (`${group}.${value}` in en ? t(`${group}.${value}`) : value);
