// A page of rows, under headings that sort.

import { h } from "../core/dom.js";
import { NOTHING, number, roundShare } from "../core/text.js";
import { icon } from "../widgets/icons.js";

const MAX_CELL_LETTERS = 120;

/** Those that `rows` have, which in an old job are fewer than the table's. Empty ones come after even the trailing. */
export function columnsOf({ columns = [], leading = [], trailing = [], numbered }, rows) {
  const described = (name) => columns.find((each) => each.name === name) ?? { name };
  const names = rows.length ? Object.keys(rows[0]) : columns.map(({ name }) => name);
  const isEmpty = (name) => rows.every((row) => (row[name] ?? "") === "");
  const order = [...leading, ...names.filter((name) => !trailing.includes(name)), ...trailing];
  const typeOf = (name) => (rows.some((row) => typeof row[name] === "number") ? "float64" : "string");
  const present = new Set(names);
  return [...new Set(order)]
    .filter((name) => present.has(name) && !(numbered && name === "row"))
    .sort((a, b) => isEmpty(a) - isEmpty(b))
    .map((name) => ({ type: typeOf(name), ...described(name) }));
}

const sortsBy = (name) => [name, `${name}:desc`];

/** What a click on the column's heading asks for: up, then down, then the table's own order. */
export const nextSort = (name, sort) => sortsBy(name)[sortsBy(name).indexOf(sort) + 1];

/** `sort` is as the API takes it. `resort(name)` follows a heading's click. `tools(row)` gives a row's buttons. */
export function grid(columns, rows, sort, resort, tools) {
  const cells = columns.map((column) => cellsOf(column, rows.map((row) => row[column.name])));
  const headings = columns.map((column) => heading(column, sort, resort));
  return h(
    "table",
    h("thead", h("tr", tools && h("th.tools", { scope: "col" }, h("span.unseen", "Actions")), headings)),
    h("tbody", rows.map((row, place) => h("tr", tools && h("td.tools", tools(row)), cells.map((own) => own[place])))),
  );
}

const lookOf = ({ name, type }) => (type === "string" ? `text-${name.replace(/\W/g, "")}` : "number");

function heading(column, sort, resort) {
  const { name, description } = column;
  const at = sortsBy(name).indexOf(sort);
  return h(
    "th",
    { scope: "col", class: lookOf(column), "aria-sort": ["ascending", "descending"][at] },
    h(
      "button",
      { type: "button", title: description?.replaceAll("`", ""), onclick: () => resort(name) },
      name,
      icon(at === 1 ? "down" : "up"),
    ),
  );
}

function cellsOf(column, values) {
  const isWhole = column.type === "int64" || (!column.description && values.every((value) => !(value % 1)));
  const spell = isWhole ? number : decimalsFor(values);
  const content = (value) =>
    value === null ? h("span.muted", NOTHING) : typeof value === "number" ? spell(value) : textCell(String(value));
  return values.map((value) => h("td", { class: lookOf(column) }, content(value)));
}

function textCell(value) {
  const shown = value.length > MAX_CELL_LETTERS ? `${value.slice(0, MAX_CELL_LETTERS)}…` : value;
  return h("span.clipped", { title: shown }, shown);
}

/** One notation for all the values, so that they line up. */
function decimalsFor(values) {
  const areWithin = (least, most) => values.every((value) => !value || (least <= value && value <= most));
  if (areWithin(0, 0)) return number; // 0.0000 would look rounded
  if (areWithin(0.01, 1)) return (value) => roundShare(value, 4);
  if (areWithin(0.1, Infinity)) return (value) => value.toFixed(2);
  return (value) => (value ? value.toExponential(2) : "0");
}
