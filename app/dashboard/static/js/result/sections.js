// A job's result: its summary, then its picture and its tables, which are one view.

import { url } from "../core/api.js";
import { button } from "../widgets/basics.js";
import { alignmentViewer } from "./alignment.js";
import { outputsCard } from "./outputs.js";
import { pictureCard } from "./picture.js";
import { summaryCard } from "./summary.js";
import { tablesCard } from "./tables.js";
import { chooseValue } from "./values.js";

export function resultSections(page, job, kind) {
  const { row_region: template, region_column: column } = kind.plot;
  const [main, ...others] = filledTables(job, kind);
  const view = alignmentViewer(page, job, main);

  /** A mark that stands for one alignment shows it. Any other shows its rows. */
  const pick = ({ table, filter }) =>
    tables.narrow(table, filter, ({ rows: [row], total }) => (total === 1 && row.cigar ? view(row) : reveal(tables)));

  function go(value) {
    picture.show(value);
    tables.narrow(main.name, [`${column}==${value}`]);
  }

  /** Only the server knows what a part of a name stood for, and its marks tell. */
  function went(marks) {
    const named = marks[0]?.filter.find((each) => each.startsWith(`${column}==`));
    if (named && marks.every(({ filter }) => filter.includes(named))) tables.narrow(main.name, [named]);
  }

  function tools(row) {
    const locate = () => picture.show(template.replace(/{(\w+)}/g, (_, name) => row[name]));
    return [
      row.cigar && button("View", () => view(row), { look: "small", title: "Read this alignment" }),
      template && button("Plot", locate, { look: "small", title: "Show it in the picture" }),
    ].filter(Boolean);
  }

  const list = column && button(`Choose a ${column}`, () => chooseValue(page, main, column, go), { look: "small" });
  const picture = pictureCard(page, `/v1/jobs/${job.id}/plot`, kind.plot, { pick, went, tools: list });
  const hasTools = template || main.columns.some(({ name }) => name === "cigar");
  const tables = tablesCard(page, [hasTools ? { ...main, tools, numbered: true } : main, ...others], picture.choose);
  return [
    summaryCard(job.summary, kind),
    job.outputs.length > 0 && outputsCard(job, kind),
    picture.element,
    tables.element,
  ];
}

/** A finished batch's tables, under their heat map if its kind has one. */
export function batchSections(page, batch, kind) {
  const path = `/v1/batches/${batch.id}`;
  const common = Object.keys(kind.formats).filter((name) => !(name in kind.needs));
  const table = (name, route, description, rest) => ({
    name,
    description,
    formats: common,
    href: (query) => url(`${path}/${route}`, query),
    ...rest,
  });
  const samples = table("samples", "export", "A row for each sample", {
    leading: ["sample", "status", ...kind.headline],
    trailing: [...Object.keys(kind.summary.properties), "job"],
    formats: [...common, "multiqc"],
  });
  if (!kind.survey) return [tablesCard(page, [samples], () => {}).element];

  const pick = ({ table, filter }) => tables.narrow(table, filter, () => reveal(tables));
  const picture = pictureCard(page, `${path}/plot`, kind.survey, { pick });
  const findings = table("findings", "findings", "Every sample's rows", { columns: kind.tables[0].columns });
  const matrix = table("matrix", "matrix", `Each sample's call for each ${kind.survey.label}`);
  const tables = tablesCard(page, [findings, matrix, samples], picture.choose);
  return [picture.element, tables.element];
}

const reveal = ({ element }) => element.scrollIntoView({ behavior: "smooth", block: "nearest" });

/** A job may be older than one of its kind's tables. */
function filledTables(job, kind) {
  const filled = (needs) => needs.every((param) => job.params[param]);
  const href = (table) => ({ format, columns, sort, ...query }) =>
    url(`/v1/jobs/${job.id}/result`, {
      table,
      format,
      ...query,
      columns: format in kind.needs ? null : columns,
      sort: kind.ordered.includes(format) ? null : sort,
    });
  return kind.tables
    .filter(({ name, needs, role }) => name in job.tables && filled(needs) && (!role || job.inputs[role]))
    .map((table) => ({
      ...table,
      rows: job.tables[table.name].rows,
      href: href(table.name),
      values: `/v1/jobs/${job.id}/values`,
      formats: Object.keys(kind.formats).filter(
        (name) => kind.formats[name].includes(table.name) && filled(kind.needs[name] ?? []),
      ),
    }));
}
