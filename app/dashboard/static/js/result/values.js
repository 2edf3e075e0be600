// The different values of a column, such as the queries that have a hit.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { afterTyping, latest } from "../core/live.js";
import { count } from "../core/text.js";
import { button, failure } from "../widgets/basics.js";
import { dialog } from "../widgets/dialog.js";
import { refill, toolbar } from "../widgets/stops.js";

/** Those that hold `part`, and come `after` another. */
export function valuesOf(table, column, { part, after }, signal) {
  const filter = [part && `${column}~${part}`, after && `${column} > ${after}`];
  return get(table.values, { table: table.name, column, filter }, signal);
}

/** Let the user find one, and call `choose` with it. */
export function chooseValue(page, table, column, choose) {
  const [list, note] = [toolbar("div.values", `Each ${column}`), h("div.muted")];
  const pick = ({ value }) => {
    list.closest("dialog").close();
    choose(value);
  };
  const item = (each) =>
    button([h("span.clipped", each.value), h("small", count(each.rows, "row"))], () => pick(each), { look: "quiet" });

  const find = latest(page.signal, async (signal, earlier = []) => {
    const part = typed.value.trim();
    const { items, more } = await valuesOf(table, column, { part, after: earlier.at(-1)?.value }, signal);
    const all = [...earlier, ...items];
    refill(list, all.map(item), more && button("Show more", () => find(all), { look: "small" }));
    refill(note, !all.length && `No ${column} in the ${table.name}${part && ` has “${part}” in its name`}.`);
  }, (error) => refill(note, failure(error)));

  const typed = h("input", {
    type: "search",
    placeholder: "Part of a name",
    "aria-label": "Part of a name",
    autofocus: true,
    spellcheck: "false",
    oninput: afterTyping(() => find()),
  });
  find();
  return dialog(`Choose a ${column}`, [typed, list, note]);
}
