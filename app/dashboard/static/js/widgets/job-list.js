// Jobs as a live table with filters, for the Jobs page and for a batch's.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { ago, capital, count, figure, label, NOTHING, plain } from "../core/text.js";
import { badge, empty, select, toolsColumn } from "./basics.js";
import { filterBar } from "./filters.js";
import { liveList } from "./list.js";
import {
  actions,
  isActive,
  JOB,
  nameCell,
  placeInQueue,
  progressCell,
  runTime,
  statusColumn,
  statusFilter,
} from "./work.js";

/** `within` is the part of the query that the user cannot change. */
export async function jobList(page, { within = {}, whenEmpty }) {
  const filters = { status: page.query.status, kind: page.query.kind, search: page.query.search };
  const list = await liveList(page, {
    path: "/v1/jobs",
    query: async () => ({
      ...within,
      status: filters.status,
      kind: filters.kind,
      ...await sought(filters.search, page.signal),
    }),
    isBusy: isActive,
    whenEmpty: () => (Object.values(filters).some(Boolean) ? noneFits() : whenEmpty()),
    columns: [
      { name: "Job", look: "lead", cell: (job) => nameCell(JOB, job, subtitle(job)) },
      statusColumn,
      { name: "Result", look: "roomy", cell: outcome },
      { name: "Submitted", look: "muted spare", cell: (job) => ago(job.created_at) },
      { name: "Took", look: "muted number spare", cell: runTime },
      toolsColumn((job) => actions(JOB, job, () => list.refresh(), true)),
    ],
  });

  const placeholder = within.batch ? "Sample, or column=value" : "Sample, name, file, id, or label=value";
  const kinds = [["", "Any kind"], ...[...session.kinds.keys()].map((name) => [name, name])];
  const kindFilter = !within.batch && select(kinds, filters.kind, { name: "kind", "aria-label": "Kind" });
  const tools = filterBar(page, list, filters, placeholder, statusFilter(filters.status), kindFilter);
  return h("section.card", tools, list.element);
}

/** `plate=7` is a label if any job has it, and else a part of a name like any other text. */
async function sought(text, signal) {
  const isLabel = text?.includes("=") && (await get("/v1/jobs", { metadata: text, limit: 1 }, signal)).items.length;
  return isLabel ? { metadata: text } : { search: text };
}

const noneFits = () =>
  empty(
    "job",
    "No job fits",
    "Type a part of a sample, a name or a file's name; an id; or a whole label like plate=7.",
  );

/** Its kind, and its batch's name or else what its samples were held against. */
function subtitle({ kind, inputs, metadata }) {
  const [, ...roles] = session.kinds.get(kind).roles;
  const references = roles.flatMap(({ name }) => (inputs[name] ?? []).map((file) => file.reference ?? file.name));
  return [kind, ...(metadata.sample && metadata.name ? [plain(metadata.name)] : new Set(references))].join(" · ");
}

function outcome(job) {
  if (job.status === "running") return progressCell(job);
  if (job.status === "queued") return h("span.muted.clipped", capital(job.stuck ?? placeInQueue(job)));
  if (job.error) return h("span.bad.clipped", { title: job.error.cause }, capital(job.error.cause));
  if (!job.summary) return h("span.muted", NOTHING);
  const { headline, summary, sample_size: sizes } = session.kinds.get(job.kind);
  if (job.summary[sizes[0]] === 0) return badge("no_reads", "No reads");
  const shown = headline.filter((name) => (job.summary[name] ?? null) !== null).slice(0, 2);
  const pair = (name, schema) =>
    h("span", h("span.muted", label(name, schema)), " ", figure(job.summary[name], schema));
  return h(
    "span.outcome",
    shown.map((name) => pair(name, summary.properties[name])),
    job.warnings.length > 0 && badge("warning", count(job.warnings.length, "warning")),
  );
}
