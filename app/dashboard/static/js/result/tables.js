// A result's tables. The page holds one page of rows, however many there are.

import { remember } from "../core/address.js";
import { get, url } from "../core/api.js";
import { fill, h, settle } from "../core/dom.js";
import { latest } from "../core/live.js";
import { count, label, NOTHING, number, prose, roundShare } from "../core/text.js";
import { button, empty, failure, iconButton, table, toolsColumn } from "../widgets/basics.js";
import { reporting } from "../widgets/dialog.js";
import { showAlignment } from "./alignment.js";
import { downloads } from "./downloads.js";

const PAGE_ROWS = 25;
const MAX_CELL_LETTERS = 120;

/** `plot(region)` draws a part of the result. */
export function tablesCard(page, job, kind, plot) {
  const filled = (needs) => needs.every((param) => job.params[param]);
  // A job may be older than one of its kind's tables, or than some columns.
  const specs = kind.tables.filter(({ name, needs, role }) =>
    name in job.tables && filled(needs) && (!role || job.inputs[role])
  );
  const path = `/v1/jobs/${job.id}/result`;
  const [about, body, links] = [h("p.muted.about"), h("div.rows"), h("div")];
  const tabs = specs.map((each) =>
    button([label(each.name), h("small", number(job.tables[each.name].rows))], () => open(each, 0), { look: "tab" })
  );
  const pager = rowPager((offset) => turn(offset));
  let spec;

  async function load(signal, offset) {
    const total = job.tables[spec.name].rows;
    offset = pager.set(offset, total);
    remember({ table: spec === specs[0] ? null : spec.name, row: offset ? offset + 1 : null });
    body.ariaBusy = true;
    const rows = await get(path, { table: spec.name, format: "json", offset, limit: PAGE_ROWS }, signal);
    const columns = [
      spec === specs[0] && rowTools(job, kind, plot, offset),
      ...spec.columns.filter(({ name }) => rows.every((row) => name in row)).map((each) => column(each, rows)),
    ].filter(Boolean);
    settle(body, total ? table(columns, rows) : empty("job", "No rows", "The job found nothing for this table."));
  }

  const again = button("Try again", pager.repeat);
  const turn = latest(page.signal, load, (error) => settle(body, failure(error, again)));

  function open(chosen, offset) {
    spec = chosen;
    tabs.forEach((tab, place) => (tab.ariaPressed = specs[place] === spec));
    const formats = Object.keys(kind.formats).filter(
      (name) => kind.formats[name].includes(spec.name) && filled(kind.needs[name] ?? []),
    );
    const what = `Download ${count(job.tables[spec.name].rows, "row")}`;
    fill(about, prose(spec.description));
    fill(
      links,
      downloads(what, formats, (format) => url(path, { table: spec.name, format })),
    );
    turn(offset);
  }

  open(specs.find(({ name }) => name === page.query.table) ?? specs[0], parseInt(page.query.row) - 1 || 0);
  return h("section.card", { "aria-label": "Tables" }, h("header.tabs", tabs), about, body, pager.element, links);
}

function column({ name, type, description }, rows) {
  const spell = { string: textCell, int64: number, float64: decimalsFor(rows.map((row) => row[name])) }[type];
  const cell = (row) => (row[name] === null ? h("span.muted", NOTHING) : spell(row[name]));
  return { name, cell, about: description.replaceAll("`", ""), look: type === "string" ? `text-${name}` : "number" };
}

function textCell(value) {
  const shown = value.length > MAX_CELL_LETTERS ? `${value.slice(0, MAX_CELL_LETTERS)}…` : value;
  return h("span.clipped", { title: shown }, shown);
}

/** One notation for all the values, so that they line up. */
function decimalsFor(values) {
  const areWithin = (least, most) => values.every((value) => !value || (least <= value && value <= most));
  if (areWithin(0.01, 1)) return (value) => roundShare(value, 4);
  if (areWithin(1, Infinity)) return (value) => value.toFixed(2);
  return (value) => (value ? value.toExponential(2) : "0");
}

/** For a row of the main table: its alignment, and its place in the picture. */
function rowTools(job, kind, plot, offset) {
  const isAligned = kind.tables[0].columns.some(({ name }) => name === "cigar");
  const template = kind.plot.row_region;
  function cell(row, place) {
    const view = reporting(() => showAlignment(job, row, offset + place));
    const locate = () => plot(template.replace(/{(\w+)}/g, (_, name) => row[name]));
    return [
      row.cigar && button("View", view, { look: "small", title: "Read this alignment" }),
      template && button("Plot", locate, { look: "small", title: "Show it in the picture" }),
    ];
  }
  return (isAligned || template) && toolsColumn(cell);
}

/** `set` shows a place, moved within the table if need be, and returns it. */
function rowPager(turn) {
  let [offset, last] = [0, 0];
  const first = h("input", {
    inputmode: "numeric",
    "aria-label": "First row",
    onchange: () => turn(parseInt(first.value.replace(/\D/g, "")) - 1 || 0),
  });
  const rest = h("span.muted");
  const back = [
    iconButton("first", "First page", () => turn(0)),
    iconButton("previous", "Previous page", () => turn(offset - PAGE_ROWS)),
  ];
  const on = [
    iconButton("next", "Next page", () => turn(offset + PAGE_ROWS)),
    iconButton("last", "Last page", () => turn(last)),
  ];
  const element = h("div.pager", h("span.muted", "Rows"), first, rest, back, on);

  function set(wanted, total) {
    offset = Math.max(0, Math.min(wanted, total - 1));
    last = Math.floor((total - 1) / PAGE_ROWS) * PAGE_ROWS;
    element.hidden = total <= PAGE_ROWS && !offset;
    first.value = number(offset + 1);
    first.size = number(total).length;
    fill(rest, `to ${number(Math.min(total, offset + PAGE_ROWS))} of ${number(total)}`);
    for (const each of back) each.disabled = offset === 0;
    for (const each of on) each.disabled = offset + PAGE_ROWS >= total;
    return offset;
  }

  return { element, set, repeat: () => turn(offset) };
}
