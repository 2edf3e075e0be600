import { get } from "../core/api.js";
import { fill, h, patch } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { session } from "../core/session.js";
import { bytes, capital, count, label, moment, number, percent, plain } from "../core/text.js";
import { curlLine } from "../form/curl.js";
import { changedParams } from "../form/params.js";
import { resultSections } from "../result/sections.js";
import { bar, card, copyable, empty, facts, fold, notice } from "../widgets/basics.js";
import {
  heading,
  isActive,
  JOB,
  jobLink,
  nameOf,
  PAUSE_SECONDS,
  placeInQueue,
  runTime,
  WAIT_SECONDS,
} from "../widgets/work.js";

export async function jobPage(page) {
  const [state, result, record] = [h("div.stack"), h("div.stack"), h("div")];
  let status;

  async function refresh() {
    const job = await get(`/v1/jobs/${page.id}`, { wait: status ? WAIT_SECONDS : 0 }, page.signal);
    page.setTitle(nameOf(job));
    const kind = session.kinds.get(job.kind);
    const parent = job.batch ? ["Batch", `/batches/${job.batch}`] : ["Jobs", "/jobs"];
    const took = job.status === "succeeded" && `${runTime(job)} on ${job.device}`;
    patch(state, heading(JOB, job, parent, took), replacement(job), statusCard(job));
    if (job.status !== status) {
      status = job.status;
      fill(result, status === "succeeded" && resultSections(page, job, kind));
      fill(record, provenance(job, kind));
    }
    return isActive(job) ? PAUSE_SECONDS : undefined;
  }

  if (await refresh()) keepFresh(page, refresh);
  return [state, result, record];
}

const replacement = ({ replaced_by: later }) =>
  later &&
  notice(
    "warning",
    "This sample was run again, and its batch no longer counts this job",
    h("p", jobLink(later, "Open the later job")),
  );

function statusCard(job) {
  if (job.error) return explanation(job.error);
  if (job.status === "cancelled") {
    return h("section.card", empty("close", "This job was cancelled", "It has no result."));
  }
  if (!isActive(job)) return null;
  const running = job.status === "running";
  return [
    job.stuck && notice("warning", capital(job.stuck), h("p", "The job will run once a worker can take it.")),
    h(
      "section.card.waiting",
      h(
        "div",
        h("h2", running ? `Running on ${job.device}` : "Waiting for a worker"),
        h("strong", running ? percent(job.progress) : placeInQueue(job)),
      ),
      bar(job.progress, "Progress"),
      running &&
        job.shards &&
        h(
          "p",
          `${job.shards.done} of ${job.shards.total} parts done, on ${count(job.shards.workers.length, "worker")}`,
        ),
      h("p.muted", "You can leave this page: the job goes on, and its result will be here."),
    ),
  ];
}

function explanation({ cause, bad_input: isBadInput, file, line }) {
  const place = file && [h("code", file), line && `, line ${number(line)}`];
  const advice = isBadInput
    ? "Mend the input or the settings, then run it again."
    : "The input is not at fault, so running it again may work.";
  return notice("error", capital(cause), place && h("p", place), h("p.muted", advice));
}

function provenance(job, kind) {
  const file = ({ name, size, sha256, reference }) =>
    h(
      "div",
      { title: sha256 && `SHA-256 ${sha256}` },
      name,
      " ",
      h("span.muted", bytes(size), reference && ` · ${reference}`),
    );
  const group = (title, pairs) => h("div", h("h3", title), facts(pairs));
  const curl = curlLine(`/v1/jobs/${job.kind}`, { files: job.inputs, fields: changedParams(kind, job.params) });
  const settings = Object.entries(job.params).filter(([, value]) => value !== null);
  return card(
    "Details",
    null,
    h(
      "div.columns",
      group("Input", [
        ...kind.roles.filter(({ name }) => job.inputs[name]).map((
          { name },
        ) => [label(name), h("div.several", job.inputs[name].map(file))]),
        ...Object.entries(job.metadata).map(([name, value]) => [name, plain(value)]),
      ]),
      group(
        "Settings",
        settings.map(([name, value]) => [label(name, kind.params.properties[name]), plain(value)]),
      ),
      group("Run", [
        ["Job", h("code", job.id)],
        ["Rerun of", job.replaces && jobLink(job.replaces, h("code", job.replaces))],
        ["Started", job.started_at && moment(job.started_at)],
        ["Device", job.device],
        ["Worker", job.worker],
        ["Attempts", job.attempts > 1 ? job.attempts : null],
        ["Version", job.version],
      ]),
    ),
    fold("The same job with curl", copyable(curl)),
  );
}
