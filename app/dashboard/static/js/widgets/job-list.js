// Jobs as a live table with filters, for the Jobs page and for a batch's.

import { remember } from "../core/address.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { NOTHING, ago, between, capital, figure, label, plain } from "../core/text.js";
import { empty, select, toolsColumn } from "./basics.js";
import { liveList } from "./list.js";
import { JOB, STATUSES, actions, isActive, nameCell, placeInQueue, progressCell, statusColumn } from "./work.js";

/** `within` is a filter that the user cannot change. */
export async function jobList(page, { within = {}, whenEmpty }) {
  const filters = { status: page.query.status, kind: page.query.kind, find: page.query.find };
  const prefix = within.batch ? "sample=" : "name=";
  const metadata = () => filters.find && (filters.find.includes("=") ? filters.find : prefix + filters.find);
  const list = await liveList(page, {
    path: "/v1/jobs",
    query: () => ({ ...within, status: filters.status, kind: filters.kind, metadata: metadata() }),
    isBusy: isActive,
    whenEmpty: () =>
      Object.values(filters).some(Boolean)
        ? empty("job", "No job fits", "Type the whole of a name that a job was given, or a label like sample=A1.")
        : whenEmpty(),
    columns: [
      { name: "Job", look: "lead", cell: (job) => nameCell(JOB, job, subtitle(job)) },
      statusColumn,
      { name: "Result", look: "roomy", cell: outcome },
      { name: "Submitted", look: "muted spare", cell: (job) => ago(job.created_at) },
      { name: "Took", look: "muted number spare", cell: runTime },
      toolsColumn((job) => actions(JOB, job, () => list.refresh(), true)),
    ],
  });

  function onchange({ target }) {
    filters[target.name] = target.value.trim();
    remember(filters);
    list.restart();
  }

  const choice = (name, any, options) =>
    select([["", any], ...options], filters[name], { name, "aria-label": capital(name) });
  const placeholder = within.batch ? "Sample, or column=value" : "Name, or label=value";
  const tools = h(
    "header.filters",
    { onchange },
    h("input", { type: "search", name: "find", value: filters.find, placeholder, "aria-label": placeholder }),
    choice(
      "status",
      "Any status",
      STATUSES.map((status) => [status, capital(status)]),
    ),
    !within.batch &&
      choice(
        "kind",
        "Any kind",
        [...session.kinds.keys()].map((name) => [name, name]),
      ),
  );
  return h("section.card", tools, list.element);
}

/** Its kind, and its batch's name or else what its samples were held against. */
function subtitle({ kind, inputs, metadata }) {
  const [, ...roles] = session.kinds.get(kind).roles;
  const references = roles.flatMap(({ name }) => inputs[name].map((file) => file.name));
  return [kind, ...(metadata.sample && metadata.name ? [plain(metadata.name)] : references)].join(" · ");
}

export const runTime = (job) =>
  job.started_at && job.finished_at ? between(job.started_at, job.finished_at) : NOTHING;

function outcome(job) {
  if (job.status === "running") return progressCell(job);
  if (job.status === "queued") return h("span.muted.clipped", capital(job.stuck ?? placeInQueue(job)));
  if (job.error) return h("span.bad.clipped", { title: job.error.cause }, capital(job.error.cause));
  if (!job.summary) return h("span.muted", NOTHING);
  const { headline, summary } = session.kinds.get(job.kind);
  const shown = headline.filter((name) => job.summary[name] !== null).slice(0, 2);
  const pair = (name, schema) =>
    h("span", h("span.muted", label(name, schema)), " ", figure(job.summary[name], schema));
  return h(
    "span.outcome",
    shown.map((name) => pair(name, summary.properties[name])),
  );
}
