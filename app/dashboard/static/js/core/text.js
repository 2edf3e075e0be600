// Numbers, times and names, as people read them.

import { h } from "./dom.js";

export const NOTHING = "–";

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;

/** Rounded to so many decimals, but never up to 1: an identity of 100% must mean identical. */
export const roundShare = (share, digits) => (share < 1 ? Math.min(share, 1 - 10 ** -digits) : share).toFixed(digits);

/** 0% must mean none, though a gene covers next to nothing of a genome. */
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${number(100 * roundShare(share, 3))}%`);

export const count = (n, thing, things = `${thing}s`) => `${number(n)} ${n === 1 ? thing : things}`;

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log10(size || 1) / 3));
  return `${number(Number((size / 1000 ** power).toPrecision(3)))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)}\u00a0ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}\u00a0s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const between = (start, end) => duration((new Date(end) - new Date(start)) / 1000);

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  const recent = minutes < 1 ? "just now" : minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
  const day = () => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
  return h("time", { datetime: time, title: moment(time) }, minutes < 24 * 60 ? recent : day());
}

/** Only a plain word gets one: a message may open with a file's name. */
export const capital = (text) => text.replace(/^[a-z](?=[a-z]*( |$))/, (letter) => letter.toUpperCase());

/** What a schema calls a field: its own title, or else its name in words. */
export function label(name, { title } = {}) {
  const words = name.replaceAll("_", " ");
  const isOwn = title && title !== words.replace(/\b\w/g, (letter) => letter.toUpperCase());
  return isOwn ? title : capital(words);
}

/** The API's descriptions mark code with backticks. */
export const prose = (text = "") => text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));

export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A schema without its null. */
export const whenSet = (schema) => ({ ...schema, ...schema.anyOf?.[0] });

/** A figure of a summary. */
export function figure(value, schema = {}) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value !== "number") return value ?? NOTHING;
  return whenSet(schema).maximum === 1 ? percent(value) : number(value);
}
