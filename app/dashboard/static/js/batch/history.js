// A batch's repairs, with what each sample had come to before.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, moment, number } from "../core/text.js";
import { card, fold, table } from "../widgets/basics.js";
import { jobLink, sampleBadge } from "../widgets/work.js";

const [MOST_REPAIRS, MOST_SAMPLES] = [20, 100];

const COLUMNS = [
  { name: "Sample", cell: (rerun) => jobLink(rerun.job, rerun.sample) },
  {
    name: "Before",
    cell: ({ earlier_job: job, earlier_status: status }) => jobLink(status !== "deleted" && job, sampleBadge(status)),
  },
  { name: "Cause", look: "roomy", cell: ({ earlier_error: cause }) => clipped(cause) },
  { name: "New files", look: "roomy", cell: (rerun) => clipped(rerun.new_files.join(", ")) },
];

const clipped = (text) => text && h("span.clipped", { title: text }, text);

export async function historyCard(page, batch) {
  const { items, next } = await get(`/v1/batches/${batch.id}/repairs`, { limit: MOST_REPAIRS }, page.signal);
  const earlier = next && h("p.about.muted", `These are the last ${MOST_REPAIRS} of ${number(batch.repairs)}.`);
  return card("Repairs", null, earlier, items.map(repairFold));
}

function repairFold({ number: place, created_at: time, reason, reruns }) {
  const title = [`Repair ${place}`, count(reruns.length, "sample"), moment(time), reason].filter(Boolean).join(" · ");
  const more = reruns.length - MOST_SAMPLES;
  return fold(
    title,
    table(COLUMNS, reruns.slice(0, MOST_SAMPLES)),
    more > 0 && h("p.muted", `And ${number(more)} more`),
  );
}
