// What jobs and batches have in common: a name, a status, and what can be done to them.

import { link } from "../core/address.js";
import { post, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { linkBack } from "../core/places.js";
import { session } from "../core/session.js";
import { between, capital, count, moment, NOTHING, percent, plain } from "../core/text.js";
import { badge, bar, button, iconButton, linkButton, named, notice, pageHead, select } from "./basics.js";
import { confirmLoss, reporting } from "./dialog.js";

/** The two types of work. */
export const JOB = { noun: "job", path: "/jobs", form: "/new", loss: "Its results go for good." };
export const BATCH = {
  noun: "batch",
  path: "/batches",
  form: "/new-batch",
  loss: "Its jobs and their results go for good.",
};

/** While it is active, its page asks the server to wait so long for its end, and pauses so long between askings. */
export const [WAIT_SECONDS, PAUSE_SECONDS] = [0.7, 0.05];

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

/** A sample's status, to follow a number. */
export const spoken = (status) => (status === "no_reads" ? "without reads" : status);

export const sampleBadge = (status) => badge(status, capital(spoken(status)));

export const isActive = ({ status }) => status === "queued" || status === "running";

/** The name that it was given, or else one from what went in. */
export function nameOf({ metadata, kind, inputs, samples }) {
  const given = metadata.sample ?? metadata.name;
  if (given) return plain(given);
  if (samples !== undefined) return `${kind} of ${count(samples, "sample")}`;
  const [first, ...others] = inputs[session.kinds.get(kind).roles[0].name];
  return others.length ? `${first.name} and ${others.length} more` : first.name;
}

/** Only the text, if there is no such job. */
export const jobLink = (id, text) => (id ? h("a", { href: link(`/jobs/${id}`) }, text) : text);

/** A list's first cell. */
export const nameCell = (type, work, about) =>
  named(work.kind, h("a", { href: link(`${type.path}/${work.id}`) }, nameOf(work)), h("small", about));

export const runTime = (job) => job.started_at && job.finished_at ? between(job.started_at, job.finished_at) : NOTHING;

export const placeInQueue = ({ queue_position: ahead }) => (ahead ? `${count(ahead, "job")} ahead` : "Next in line");

export const progressCell = (work) => h("div.progress", bar(work.progress, "Progress"), percent(work.progress));

export const statusColumn = {
  name: "Status",
  cell: (work) => [badge(work.status), work.replaced_by && h("div", h("small", "replaced"))],
};

export function statusFilter(chosen) {
  const options = [["", "Any status"], ...STATUSES.map((status) => [status, capital(status)])];
  return select(options, chosen, { name: "status", "aria-label": "Status" });
}

/** Buttons to cancel, run again and delete. `changed(deleted)` follows a change; a row's are `compact`. */
export function actions(type, work, changed, compact = false) {
  if (!session.mayChange) return [];
  const path = `/v1${type.path}/${work.id}`;
  const cancel = reporting(async () => {
    await post(`${path}/cancel`);
    await changed(false);
  });
  const destroy = reporting(async () => {
    if (!(await confirmLoss(`Delete ${nameOf(work)}?`, type.loss, `Delete ${type.noun}`))) return;
    await remove(path);
    await changed(true);
  });
  const again = work.batch
    ? link(`${BATCH.path}/${work.batch}`, { repair: work.metadata.sample })
    : link(`${type.form}/${work.kind}`, { from: work.id });
  if (isActive(work)) return [compact ? iconButton("close", "Cancel", cancel) : button(`Cancel ${type.noun}`, cancel)];
  if (!compact) {
    return [linkButton("Run again", again, { symbol: "again" }), button("Delete", destroy, { symbol: "delete" })];
  }
  const looks = { symbol: "again", look: "quiet square", title: "Run again", "aria-label": "Run again" };
  return [linkButton(null, again, looks), iconButton("delete", "Delete", destroy)];
}

/** The head of its page, and its warnings. `parent` is `[text, path]`, and `took` how long it ran. */
export const heading = (type, work, [parent, path], took) => [
  pageHead({
    title: nameOf(work),
    parent: [parent, linkBack(path)],
    badge: h("span", { role: "status" }, badge(work.status)),
    about: [session.kinds.get(work.kind).purpose, moment(work.created_at), took].filter(Boolean).join(" · "),
    actions: actions(type, work, (deleted) => deleted && location.replace(linkBack(path))),
  }),
  work.warnings.map((warning) => notice("warning", capital(warning))),
];
