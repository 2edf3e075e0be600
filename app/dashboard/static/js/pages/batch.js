import { historyCard } from "../batch/history.js";
import { repairCard } from "../batch/repair.js";
import { link } from "../core/address.js";
import { get, url } from "../core/api.js";
import { fill, h, patch } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { session } from "../core/session.js";
import { between, count, label, number, percent } from "../core/text.js";
import { downloads } from "../result/downloads.js";
import { passOnButton } from "../result/outputs.js";
import { batchSections } from "../result/sections.js";
import { badge, bar, empty, linkButton } from "../widgets/basics.js";
import { jobList } from "../widgets/job-list.js";
import { BATCH, heading, isActive, nameOf, PAUSE_SECONDS, spoken, WAIT_SECONDS } from "../widgets/work.js";

const FORMATS = ["csv", "tsv", "json", "ndjson", "parquet", "multiqc"];
const IDLE_SECONDS = 1.5;

/** Unlike a job, a batch that has ended may change: a repair opens it again, and its jobs can be deleted. */
export async function batchPage(page) {
  const [state, findings, history] = [h("div.stack"), h("div.stack"), h("div.stack")];
  const isRepairing = session.mayChange && Boolean(page.query.repair ?? page.query.repairing);
  let batch, drawn, repairs = 0;

  async function refresh() {
    batch = await get(`/v1/batches/${page.id}`, { wait: batch && isActive(batch) ? WAIT_SECONDS : 0 }, page.signal);
    page.setTitle(nameOf(batch));
    patch(state, heading(BATCH, batch, ["Batches", "/batches"], timing(batch)), statusCard(batch, isRepairing));
    const outcome = hasResults(batch) && [batch.repairs, batch.counts.deleted];
    if (`${outcome}` !== drawn) fill(findings, outcome && batchSections(page, batch, session.kinds.get(batch.kind)));
    drawn = `${outcome}`;
    if (batch.repairs !== repairs) fill(history, await historyCard(page, batch));
    repairs = batch.repairs;
    return isActive(batch) ? PAUSE_SECONDS : IDLE_SECONDS;
  }

  const pause = await refresh();
  const whenEmpty = () => empty("job", "No jobs are left", "Those of this batch have been deleted.");
  const [repair, jobs] = await Promise.all([
    isRepairing && repairCard(page, batch),
    jobList(page, { within: { batch: page.id, oldest_first: true }, whenEmpty }),
  ]);
  keepFresh(page, refresh, pause);
  if (repair) setTimeout(() => repair.scrollIntoView({ block: "nearest" }));
  return [state, repair, session.kinds.get(batch.kind).survey ? [findings, jobs] : [jobs, findings], history];
}

function timing({ repairs, created_at: start, finished_at: end }) {
  if (repairs) return count(repairs, "repair");
  return end && `done in ${between(start, end)}`;
}

function repairButton(batch) {
  const lacking = batch.counts.failed + batch.counts.cancelled;
  if (!session.mayChange || !(lacking || batch.finished_at)) return null;
  const text = lacking ? `Repair ${count(lacking, "sample")}` : "Run samples again";
  const href = link(`/batches/${batch.id}`, { repairing: 1 });
  return linkButton(text, href, { symbol: "again", look: lacking > 0 && "primary" });
}

const hasResults = (batch) => Boolean(batch.finished_at) && batch.counts.succeeded > 0;

/** Until the table of samples is there to offer them, or where it comes behind a survey's. */
const exports = (batch) =>
  (!hasResults(batch) || session.kinds.get(batch.kind).survey) &&
  downloads("A row for each sample", FORMATS, (format) => url(`/v1/batches/${batch.id}/export`, { format }));

const statusCard = (batch, isRepairing) =>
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
      Object.entries(batch.references).map(([role, labels]) =>
        h(
          "p",
          h("strong", `${label(role)}:`),
          labels.map((each) => [" ", h("a", { href: link(`/references/${each}`) }, each)]),
        )
      ),
      h(
        "div.actions",
        !isRepairing && repairButton(batch),
        hasResults(batch) && session.kinds.get(batch.kind).outputs &&
          passOnButton(BATCH, batch),
      ),
    ),
    exports(batch),
  );
