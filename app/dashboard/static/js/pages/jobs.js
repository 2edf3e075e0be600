import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { linkBack } from "../core/places.js";
import { session } from "../core/session.js";
import { empty, linkButton, pageHead } from "../widgets/basics.js";
import { jobList } from "../widgets/job-list.js";

export async function jobsPage(page) {
  const file = page.query.file && (await get(`/v1/files/${encodeURIComponent(page.query.file)}`, {}, page.signal));
  const start = () => session.mayChange && linkButton("Start a job", link("/new"), { symbol: "plus", look: "primary" });
  const whenEmpty = () =>
    empty("upload", "No jobs yet", "Start one with a FASTQ or FASTA file, or with an example.", start());
  const head = file
    ? { title: `Jobs that use ${file.name}`, parent: ["Files", linkBack("/files")] }
    : { title: "Jobs" };
  return [pageHead(head), await jobList(page, { within: { file: file?.id }, whenEmpty })];
}
