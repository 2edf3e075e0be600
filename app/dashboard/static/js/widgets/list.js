// A list from the API as a live table, a page at a time. The address holds the cursors that lead to the page.

import { remember } from "../core/address.js";
import { get } from "../core/api.js";
import { steady } from "../core/clicks.js";
import { h, patch } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { iconButton, table } from "./basics.js";
import { reporting } from "./dialog.js";
import { oneStop } from "./stops.js";

const PAGE_SIZE = 50;
const BUSY_SECONDS = 1;
const IDLE_SECONDS = 3;

/**
 * `query()` gives the API's filters: call `restart` when they change. `columns` may be a function, if their heads change.
 * `shown(items, element)` follows each refresh.
 */
export async function liveList(page, { path, query, columns, whenEmpty, shown, isBusy = () => false }) {
  const [rows, turns] = [oneStop(h("div")), h("div")];
  let cursors = page.query.pages?.split(".") ?? [];
  let following = null;
  let asked = 0;

  async function refresh() {
    const turn = ++asked;
    const place = { cursor: cursors.at(-1), limit: PAGE_SIZE };
    const { items, next } = await get(path, { ...(await query?.()), ...place }, page.signal);
    if (turn === asked) {
      if (!items.length && !next && cursors.length) return turnTo(cursors.slice(0, -1)); // its last row has gone
      following = next;
      patchRows(rows, items.length ? table(columns.call?.() ?? columns, items) : whenEmpty());
      patch(turns, (next || cursors.length > 0) && pager());
      shown?.(items, rows);
    }
    return items.some(isBusy) ? BUSY_SECONDS : IDLE_SECONDS;
  }

  function turnTo(chosen) {
    cursors = chosen;
    if (!page.signal.aborted) remember({ pages: cursors.join(".") });
    return refresh();
  }

  const back = reporting(() => turnTo(cursors.slice(0, -1)));
  const on = reporting(() => turnTo([...new Set([...cursors, following])]));
  const restart = reporting(() => turnTo([]));
  const pager = () =>
    h(
      "footer.pager",
      h("span.muted", `Page ${cursors.length + 1}`),
      iconButton("first", "First page", restart, { disabled: !cursors.length }),
      iconButton("previous", "Previous page", back, { disabled: !cursors.length }),
      iconButton("next", "Next page", on, { disabled: !following }),
    );

  keepFresh(page, refresh, await refresh());
  return { element: h("div", rows, turns), refresh, restart };
}

/** As `patch`, for a table in which a row may take the place of one that the user was about to click. */
export function patchRows(element, ...content) {
  const rows = () => [...element.querySelectorAll("tbody tr")];
  const before = rows().map((row) => row.dataset.key);
  patch(element, content);
  rows().filter((row, place) => place < before.length && before[place] !== row.dataset.key).forEach(steady);
}
