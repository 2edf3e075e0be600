import { link } from "../core/address.js";
import { url } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { session } from "../core/session.js";
import { between, count, number, percent } from "../core/text.js";
import { downloads } from "../result/downloads.js";
import { passOnButton } from "../result/outputs.js";
import { pictureCard } from "../result/picture.js";
import { badge, bar, empty } from "../widgets/basics.js";
import { jobList } from "../widgets/job-list.js";
import { BATCH, follow, heading, spoken } from "../widgets/work.js";

const FORMATS = ["csv", "tsv", "json", "ndjson", "parquet"];

export async function batchPage(page) {
  const [state, findings] = [h("div.stack"), h("div.stack", { hidden: true })];
  await follow(page, BATCH, page.id, (batch) => {
    const took = batch.finished_at && `done in ${between(batch.created_at, batch.finished_at)}`;
    patch(state, heading(BATCH, batch, ["Batches", "/batches"], took), standing(batch));
    const { survey } = session.kinds.get(batch.kind);
    if (survey && batch.finished_at && batch.counts.succeeded > 0 && findings.hidden) {
      findings.hidden = false;
      findings.append(surveyCard(page, batch, survey));
    }
  });
  const whenEmpty = () => empty("job", "No jobs are left", "Those of this batch have been deleted.");
  return [state, findings, await jobList(page, { within: { batch: page.id, oldest_first: true }, whenEmpty })];
}

const tableUrl = (batch, table) => (format) => url(`/v1/batches/${batch.id}/${table}`, { format });

function surveyCard(page, batch, survey) {
  const { element } = pictureCard(page, `/v1/batches/${batch.id}/plot`, survey);
  element.append(
    downloads(`Sample by ${survey.label}`, FORMATS, tableUrl(batch, "matrix")),
    downloads("Every sample's rows", FORMATS, tableUrl(batch, "findings")),
  );
  return element;
}

const standing = (batch) =>
  h(
    "section.card",
    h(
      "div.waiting",
      h("div", h("h2", count(batch.samples, "sample")), h("strong", percent(batch.progress))),
      bar(batch.progress, "Progress"),
      h(
        "div.actions",
        Object.entries(batch.counts).map(([status, n]) => n > 0 && badge(status, `${number(n)} ${spoken(status)}`)),
      ),
      batch.no_reads.length > 0 && h("p", h("strong", "No reads: "), batch.no_reads.join(", ")),
      batch.from_batch &&
        h("p", "From the files of ", h("a", { href: link(`/batches/${batch.from_batch}`) }, "an earlier batch")),
      batch.finished_at && batch.counts.succeeded > 0 && session.kinds.get(batch.kind).outputs &&
        h("div.actions", passOnButton(BATCH, batch)),
    ),
    downloads("A row for each sample", [...FORMATS, "multiqc"], tableUrl(batch, "export")),
  );
