// A list from the API as a live table, a page at a time.

import { get } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { iconButton, table } from "./basics.js";
import { reporting } from "./dialog.js";

const PAGE_SIZE = 50;
const BUSY_SECONDS = 1;
const IDLE_SECONDS = 3;

/** `query()` gives the filters, and `whenEmpty()` what to show for no items. Call `restart` when the filters change. */
export async function liveList(page, { path, query = () => ({}), columns, whenEmpty, isBusy = () => false }) {
  const element = h("div");
  let cursors = [];
  let following = null;
  let asked = 0;

  async function refresh() {
    const turn = ++asked;
    const { items, next } = await get(path, { ...query(), cursor: cursors.at(-1), limit: PAGE_SIZE }, page.signal);
    if (turn === asked) {
      following = next;
      patch(element, items.length ? table(columns, items) : whenEmpty(), (next || cursors.length > 0) && pager());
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
        "Newer",
        turnTo(() => cursors.slice(0, -1)),
        { disabled: !cursors.length },
      ),
      iconButton(
        "next",
        "Older",
        turnTo(() => [...new Set([...cursors, following])]),
        { disabled: !following },
      ),
    );

  keepFresh(page, refresh, await refresh());
  return { element, refresh, restart: turnTo(() => []) };
}
