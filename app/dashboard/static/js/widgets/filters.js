// A search box and other controls above a live list. The address holds their values.

import { remember } from "../core/address.js";
import { h } from "../core/dom.js";
import { afterTyping } from "../core/live.js";

/** Each control's `name` is a key of `filters`, which it changes before `list` starts again. */
export function filterBar(page, list, filters, placeholder, ...controls) {
  const restartSoon = afterTyping(() => page.signal.aborted || list.restart());

  function oninput({ target }) {
    filters[target.name] = target.value.trim();
    remember(filters);
    restartSoon();
  }

  const search = { type: "search", name: "search", value: filters.search, placeholder, "aria-label": placeholder };
  return h("header.filters", { oninput }, h("input", search), controls);
}
