import { fill, h } from "../core/dom.js";
import { number } from "../core/text.js";
import { iconButton } from "../widgets/basics.js";
import { toolbar } from "../widgets/stops.js";

export const PAGE_ROWS = 25;

export const lastPage = (total) => Math.max(0, Math.floor((total - 1) / PAGE_ROWS) * PAGE_ROWS);

/** `turn(offset)` asks for a page, and `set` shows where the table is. */
export function rowPager(turn) {
  let [offset, total] = [0, 0];
  const go = (wanted) => turn(offset = Math.max(0, Math.min(wanted, total - 1)));
  const first = h("input", {
    inputmode: "numeric",
    "aria-label": "First row",
    onchange: () => go(parseInt(first.value.replace(/\D/g, "")) - 1 || 0),
  });
  const rest = h("span.muted");
  const back = [
    iconButton("first", "First page", () => go(0)),
    iconButton("previous", "Previous page", () => go(offset - PAGE_ROWS)),
  ];
  const on = [
    iconButton("next", "Next page", () => offset + PAGE_ROWS < total && go(offset + PAGE_ROWS)),
    iconButton("last", "Last page", () => go(lastPage(total))),
  ];
  const turns = toolbar("div.turns", "Pages", back, on);
  const element = h("div.pager", { hidden: true }, h("span.muted", "Rows"), first, rest, turns);

  function set(...place) {
    [offset, total] = place;
    element.hidden = total <= PAGE_ROWS && !offset;
    first.value = number(offset + 1);
    first.size = number(total).length;
    fill(rest, `to ${number(Math.min(total, offset + PAGE_ROWS))} of ${number(total)}`);
    const focused = document.activeElement;
    for (const each of back) each.disabled = offset === 0;
    for (const each of on) each.disabled = offset + PAGE_ROWS >= total;
    if (turns.contains(focused) && focused.disabled) turns.querySelector(":enabled")?.focus({ preventScroll: true });
  }

  return { element, set };
}
