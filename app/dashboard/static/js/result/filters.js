// What a table is asked for: a search, filters and columns.

import { fill, h, uniqueId } from "../core/dom.js";
import { afterTyping, latest } from "../core/live.js";
import { button, select } from "../widgets/basics.js";
import { dialog } from "../widgets/dialog.js";
import { icon } from "../widgets/icons.js";
import { refill, toolbar } from "../widgets/stops.js";
import { valuesOf } from "./values.js";

const EQUALITY = [["==", "is"], ["!=", "is not"]];
const FOR_TEXT = [["~", "contains"], ...EQUALITY];
const FOR_NUMBERS = [[">=", "is at least"], ["<=", "is at most"], [">", "is over"], ["<", "is under"], ...EQUALITY];
const SIGNS = { "==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "~": "contains" };

/** `change(part)` alters the table's state, and `set` shows it. */
export function queryBar(page, change) {
  let table, columns, state;
  const find = () => search.value.trim() === (state.find ?? "") || change({ find: search.value.trim() });
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search this table",
    spellcheck: "false",
    oninput: afterTyping(find),
    onchange: find,
  });
  const editor = h("div", { hidden: true });
  const toggle = button("Filter", () => edit(editor.hidden), { symbol: "filter", look: "small" });
  const choose = button("Columns", () => chooseColumns(columns, state.columns, change), { look: "small" });
  const chips = toolbar("div.chips", "Filters");

  function edit(isOpen) {
    editor.hidden = !(toggle.ariaExpanded = isOpen);
    fill(editor, isOpen && filterForm(page, table, columns, add));
    editor.querySelector("select")?.focus();
  }

  function add(filter) {
    edit(false);
    toggle.focus();
    change({ filter: [...new Set([...state.filter, filter])] });
  }

  function chip(filters) {
    function remove() {
      if (state.filter.length === filters.length) toggle.focus();
      change({ filter: state.filter.filter((each) => !filters.includes(each)) });
    }
    const words = spoken(filters.map((filter) => partsOf(filter, columns)));
    const looks = { look: "small chip", "aria-label": `Remove ${words}`, title: "Remove this filter" };
    return button([h("span.clipped", words), icon("close")], remove, looks);
  }

  function set(...now) {
    if (now[0] !== table) edit(false);
    // What is being typed may be ahead of the state.
    if (now[2].find !== state?.find && search.value.trim() !== now[2].find) search.value = now[2].find ?? "";
    [table, columns, state] = now;
    toggle.disabled = choose.disabled = !columns.length;
    refill(chips, alternatives(state.filter, columns).map(chip));
  }

  const element = h("div.asking", h("div", search, toolbar("div.actions", "Table", toggle, choose), chips), editor);
  return { element, set };
}

/** Its column, sign and value. A sheet's column may have a sign in its name, as `Ct <30` does. */
function partsOf(filter, columns) {
  const known = Math.max(0, ...columns.filter(({ name }) => filter.startsWith(name)).map(({ name }) => name.length));
  return filter.match(new RegExp(`^(.{${known},}?)(==|!=|<=|>=|[=~<>])(.*)$`, "s"))?.slice(1) ?? [filter, "", ""];
}

/** A row needs only one of the values that a column is to equal, so those filters go together. */
function alternatives(filters, columns) {
  const groups = Map.groupBy(filters, (filter) => {
    const [column, sign] = partsOf(filter, columns);
    return sign.startsWith("=") ? column : filter;
  });
  return [...groups.values()];
}

function spoken(parts) {
  const [[column, sign]] = parts;
  const values = parts.map(([, , value]) => value || "empty");
  return sign ? `${column} ${SIGNS[sign] ?? sign} ${values.join(" or ")}` : column;
}

function filterForm(page, table, columns, add) {
  const known = h("datalist", { id: uniqueId() });
  const isText = () => columns[column.selectedIndex].type === "string";
  const suggest = latest(page.signal, async (signal) => {
    const wanted = table.values && isText() && column.value !== "cigar";
    const { items = [] } = wanted && (await valuesOf(table, column.value, { part: value.value }, signal));
    fill(known, items.map((each) => each.value && h("option", { value: each.value })));
  }, () => fill(known));

  function offer() {
    fill(how, (isText() ? FOR_TEXT : FOR_NUMBERS).map(([sign, words]) => h("option", { value: sign }, words)));
    fill(known);
    demand();
  }

  function demand() {
    value.required = !how.value.match(/^[=!]=/);
    value.placeholder = value.required ? "Value" : "Empty";
  }

  function submit(event) {
    event.preventDefault();
    add(`${column.value}${how.value}${value.value.trim()}`);
  }

  const column = select(columns.map(({ name }) => [name, name]), null, { "aria-label": "Column", onchange: offer });
  const how = h("select", { "aria-label": "Comparison", onchange: demand });
  const value = h("input", {
    "aria-label": "Value",
    list: known.id,
    autocomplete: "off",
    spellcheck: "false",
    onfocus: () => suggest(),
    oninput: afterTyping(suggest),
  });
  offer();
  const done = button("Add filter", null, { type: "submit", look: "small primary" });
  return h("form", { onsubmit: submit }, column, how, value, known, done);
}

async function chooseColumns(columns, chosen, change) {
  const boxes = columns.map(({ name }) =>
    h("input", { type: "checkbox", value: name, checked: !chosen.length || chosen.includes(name) })
  );
  const list = h("div.column-choice", boxes.map((box) => h("label", box, box.value)));
  const tick = (text, isTicked) =>
    button(text, () => boxes.forEach((box) => (box.checked = isTicked)), { look: "small" });
  const content = [h("div.actions", tick("All", true), tick("None", false)), list];
  if (!(await dialog("Columns to show and download", content, { accept: "Show these" }))) return;
  const names = boxes.filter((box) => box.checked).map((box) => box.value);
  change({ columns: names.length < boxes.length ? names : [] });
}
