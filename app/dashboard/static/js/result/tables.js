// A result's tables. The server filters and sorts, and the page holds one page of rows, however many there are.

import { address, remember } from "../core/address.js";
import { request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { latest } from "../core/live.js";
import { count, label, number, prose } from "../core/text.js";
import { button, empty, failure } from "../widgets/basics.js";
import { oneStop, refill, toolbar } from "../widgets/stops.js";
import { downloads } from "./downloads.js";
import { queryBar } from "./filters.js";
import { columnsOf, grid, nextSort } from "./grid.js";
import { lastPage, PAGE_ROWS, rowPager } from "./pager.js";

const MOST_COLUMNS = 200;
const UNASKED = { filter: [], find: "", sort: "", columns: [], offset: 0 };

/**
 * A table is a kind's, with `href(query)`, its `formats`, and where it has them `rows`, the path of its `values`, and
 * `tools(row)`, for which its rows must be `numbered`. `shown(table, filter)` follows each change.
 */
export function tablesCard(page, tables, shown) {
  const [about, message, links] = [h("p.muted.about"), h("div"), h("div")];
  const scroller = oneStop(h("div.scroller", { tabindex: -1 }));
  const body = h("div.rows", { "aria-busy": "true" }, scroller, message);
  const tabs = tables.map((each) =>
    button([label(each.name), "rows" in each && h("small", number(each.rows))], () => open(each), { look: "tab" })
  );
  const bar = queryBar(page, (part) => change({ offset: 0, ...part }));
  const pager = rowPager((offset) => change({ offset }));
  const knownColumns = new Map();
  let table, state;

  async function load(signal) {
    const { filter, find, sort, columns, offset } = state;
    remember({
      table: table === tables[0] ? null : table.name,
      filter,
      find,
      sort,
      columns,
      row: offset && offset + 1 || null,
    });
    bar.set(table, knownColumns.get(table) ?? [], state);
    shown(table.name, filter);
    body.ariaBusy = true;
    const asked = { filter, search: find, sort };
    const paged = { ...asked, format: "json", offset, limit: PAGE_ROWS, columns: table.numbered ? "*,row" : null };
    const response = await request("GET", table.href(paged), { signal });
    const [rows, total] = [await response.json(), Number(response.headers.get("X-Total-Count"))];
    signal.throwIfAborted();
    if (offset && offset >= total) return change({ offset: lastPage(total) });

    const all = knownColumns.get(table) ?? columnsOf(table, rows);
    if (rows.length) knownColumns.set(table, all);
    const chosen = all.filter(({ name }) => !columns.length || columns.includes(name));
    const hrefOf = (format) => table.href({ ...asked, columns, format });
    bar.set(table, all, state);
    show(
      total > 0 && grid(chosen.slice(0, MOST_COLUMNS), rows, sort, resort, table.tools),
      total > 0 ? chosen.length > MOST_COLUMNS && tooWide(chosen) : filter.length || find ? noneFound() : noRows(),
      downloads(`Download ${count(total, "row")}`, table.formats, hrefOf),
    );
    pager.set(offset, total);
    return { rows, total };
  }

  /** The scroller stays, and with it how far it is scrolled. */
  function show(content, note, footer) {
    const left = scroller.scrollLeft;
    refill(scroller, content);
    scroller.scrollLeft = left;
    fill(message, note);
    fill(links, footer);
    body.ariaBusy = false;
  }

  // By the sort last asked for, whose rows may not have come yet.
  const resort = (name) => change({ sort: nextSort(name, state.sort), offset: 0 });
  const showAll = () => button("Show all rows", () => change(UNASKED));
  const noneFound = () => empty("filter", "No row passes", "Try a shorter search, or remove a filter.", showAll());

  const turn = latest(page.signal, async (signal, then) => {
    const found = await load(signal);
    if (found) then?.(found);
  }, (error) => {
    show(null, failure(error, error.status === 422 ? showAll() : button("Try again", () => turn())));
    pager.set(0, 0);
  });

  function change(part, then) {
    state = { ...state, ...part };
    turn(then);
  }

  function open(chosen, part, then) {
    if (chosen !== table) scroller.scrollLeft = 0;
    table = chosen;
    tabs.forEach((tab, place) => (tab.ariaPressed = tables[place] === table));
    fill(about, prose(table.description));
    change({ ...UNASKED, ...part }, then);
  }

  /** Show just these rows, in the order and with the columns that the user has chosen. `then` gets the first page. */
  function narrow(name, filter, then) {
    const kept = name === table.name && { sort: state.sort, columns: state.columns };
    open(tables.find((each) => each.name === name), { ...kept, filter }, then);
  }

  const { table: name, filter = [], find = "", sort = "", columns = [], row } = address().query;
  open(tables.find((each) => each.name === name) ?? tables[0], {
    filter: [filter].flat(),
    find: String(find),
    sort,
    columns: [columns].flat(),
    offset: Math.max(0, parseInt(row) - 1 || 0),
  });
  const head = toolbar("header.tabs", "Tables", tabs);
  return {
    element: h("section.card", { "aria-label": "Tables" }, head, about, bar.element, body, pager.element, links),
    narrow,
  };
}

const noRows = () => empty("job", "No rows", "The job found nothing for this table.");

const tooWide = (columns) =>
  h("p.help", `These are the first ${MOST_COLUMNS} of ${count(columns.length, "column")}. “Columns” has the others.`);
