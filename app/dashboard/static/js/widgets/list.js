// A list from the API as a live table, a page at a time.

import { get } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { iconButton, table } from "./basics.js";
import { reporting } from "./dialog.js";

const PAGE_SIZE = 50;
const SIFTED_PAGE_SIZE = 500;
const BUSY_SECONDS = 1;
const IDLE_SECONDS = 3;

/**
 * `query()` gives the API's filters, and `sieve()` a test of each item, if they are not enough. Call `restart` when
 * either changes. `whenEmpty(hasMore)` is what to show for no items.
 */
export async function liveList(page, { path, query, sieve, columns, whenEmpty, isBusy = () => false }) {
  const element = h("div");
  let cursors = [];
  let following = null;
  let asked = 0;

  async function refresh() {
    const turn = ++asked;
    const fits = sieve?.();
    const place = { cursor: cursors.at(-1), limit: fits ? SIFTED_PAGE_SIZE : PAGE_SIZE };
    const { items: all, next } = await get(path, { ...query?.(), ...place }, page.signal);
    const items = fits ? all.filter(fits) : all;
    if (turn === asked) {
      following = next;
      patch(element, items.length ? table(columns, items) : whenEmpty(next), (next || cursors.length > 0) && pager());
    }
    return items.some(isBusy) ? BUSY_SECONDS : IDLE_SECONDS;
  }

  const turnTo = (choose) =>
    reporting(async () => {
      cursors = choose();
      await refresh();
    });

  const pager = () =>
    h(
      "footer.pager",
      h("span.muted", `Page ${cursors.length + 1}`),
      iconButton(
        "previous",
        "Previous page",
        turnTo(() => cursors.slice(0, -1)),
        { disabled: !cursors.length },
      ),
      iconButton(
        "next",
        "Next page",
        turnTo(() => [...new Set([...cursors, following])]),
        { disabled: !following },
      ),
    );

  keepFresh(page, refresh, await refresh());
  return { element, refresh, restart: turnTo(() => []) };
}
