// The small parts that every page is made of.

import { h } from "../core/dom.js";
import { capital } from "../core/text.js";
import { icon } from "./icons.js";

/** `parent` is `[text, href]`. */
export function pageHead({ title, parent, badge, about, actions }) {
  return h(
    "header.page-head",
    h(
      "div",
      parent && h("a.back", { href: parent[1] }, icon("previous"), parent[0]),
      h("div.title", h("h1", title), badge),
      about && h("p.muted", about),
    ),
    h("div.actions", actions),
  );
}

export const card = (title, tools, ...content) =>
  h("section.card", h("header", h("h2", title), tools && h("div.actions", tools)), content);

export const fold = (title, ...content) =>
  h("details.fold", h("summary", icon("next"), title), h("div.folded", content));

/** `tone` is `error` or `warning`. */
export const notice = (tone, title, ...content) =>
  h(`div.notice.${tone}`, { role: "alert" }, icon("alert"), h("div", h("strong", title), content));

export const failure = (error, wayOut) => notice("error", capital(error.message), h("div.actions", wayOut));

export const empty = (symbol, title, about, ...actions) =>
  h("div.empty", emblem(symbol), h("h2", title), h("p.muted", about), h("div.actions", actions));

export const emblem = (symbol) => h("span.emblem", icon(symbol));

/** An emblem beside a name and its lines. */
export const named = (symbol, ...lines) => h("div.named", emblem(symbol), h("div", lines));

/** A stored file's name, over its path or else the start of its digest. */
export const fileCell = ({ name, path, sha256 }) =>
  named(
    "file",
    h("strong", { title: name }, name),
    h("small", { title: path ?? sha256 }, path ?? `SHA-256 ${sha256.slice(0, 12)}`),
  );

export const badge = (state, text = capital(state)) => h(`span.badge.${state}`, text);

export const bar = (value, name) => h("progress", { value, max: 1, "aria-label": name });

/** Pairs of a name and its value; those with no value are left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => (value ?? "") !== "" && h("div", h("dt", name), h("dd", value))),
  );

export const button = (text, onclick, { symbol, look, ...attributes } = {}) =>
  h("button.button", { type: "button", class: look, onclick, ...attributes }, symbol && icon(symbol), text);

export const iconButton = (symbol, name, onclick, attributes) =>
  button(null, onclick, { symbol, look: "quiet square", title: name, "aria-label": name, ...attributes });

export const linkButton = (text, href, { symbol, look, ...attributes } = {}) =>
  h("a.button", { href, class: look, ...attributes }, symbol && icon(symbol), text);

/** `options` are `[value, text]`. */
export const select = (options, chosen, attributes) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export function copyable(text) {
  const code = h("code", text);
  // Not navigator.clipboard, which a page lacks when it comes by plain HTTP from another host.
  const copy = iconButton("copy", "Copy", () => {
    getSelection().selectAllChildren(code);
    if (document.execCommand("copy")) copy.replaceChildren(icon("check"));
  });
  return h("div.copyable", h("pre", { tabindex: 0 }, code), copy);
}

/** A column is `{ name, cell(item, place), look, about }`. Live items have an `id`. */
export function table(columns, items) {
  const head = ({ name, look, about }) => h("th", { scope: "col", class: look, title: about }, name);
  const row = (item, place) =>
    h(
      "tr",
      { "data-key": item.id },
      columns.map(({ cell, look }) => h("td", { class: look }, cell(item, place))),
    );
  const content = h("table", h("thead", h("tr", columns.map(head))), h("tbody", items.map(row)));
  return h("div.scroller", { tabindex: 0 }, content);
}

export const toolsColumn = (cell) => ({ name: h("span.unseen", "Actions"), look: "tools", cell });
