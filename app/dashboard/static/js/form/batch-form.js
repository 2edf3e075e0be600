import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { BATCH, nameOf } from "../widgets/work.js";
import { curlLine } from "./curl.js";
import { field } from "./field.js";
import { fileField } from "./file-field.js";
import { held, reuse, roleFields } from "./roles.js";
import { submissionForm } from "./submission.js";

const PATH = "/v1/batches";

/** The sheet's samples fill the kind's first role, from uploaded files or from a folder on the server. */
export async function batchForm(page, kind, earlier) {
  if (earlier?.from_batch) return nextBatchForm(page, kind, earlier);
  const sheets =
    "The instrument's, or a table with `sample,fastq_1,fastq_2`, as CSV or .xlsx. MinKNOW's reads need none";
  const sheet = fileField("sample_sheet", sheets, { single: true, suffix: "csv", kind });
  const reads = fileField("sample_files", "Every sample's reads, named as the sheet or the sequencer names them", {
    kind,
    role: kind.roles[0].name,
  });
  const [{ import_dirs: shares }, roles] = await Promise.all([
    get(`/v1/projects/${session.key.project}`, {}, page.signal),
    roleFields(kind, kind.roles.slice(1), earlier?.inputs),
    reuse(sheet, earlier?.sample_sheet ? [earlier.sample_sheet] : []),
    reuse(reads, earlier?.files),
  ]);
  const places = shares.map((share) => `\`${share}\``).join(" or ") || "an import directory";
  const about =
    `In place of uploads, a folder under ${places}. It may hold the sheet, as SampleSheet.csv or RunManifest.csv`;
  const folder = field(
    "Run folder on the server",
    about,
    h("input", { value: earlier?.run_folder, spellcheck: "false" }),
  );
  const runFolder = () => folder.control.value.trim();

  const uploaded = () => Object.entries({ sample_sheet: sheet, files: reads }).filter(([, { files }]) => files.size);
  const source = () => ({ kind: kind.name, ...(runFolder() && { run_folder: runFolder() }) });

  return submissionForm(page, {
    type: BATCH,
    kind,
    path: PATH,
    inputs: {
      sample_sheet: sheet,
      files: reads,
      ...((shares.length > 0 || runFolder()) && { run_folder: folder }),
      ...roles.byPlace,
    },
    initial: earlier ?? {},
    missing: () => [...(reads.files.size || runFolder() ? [] : ["files"]), ...roles.missing()],
    body: () => ({
      ...source(),
      sample_sheet: sheet.ids()[0],
      ...(reads.files.size > 0 && { files: reads.ids() }),
      inputs: roles.ids(),
    }),
    held: () => ({ ...source(), sample_sheet: held(sheet)[0], files: held(reads), inputs: roles.held() }),
    curl(fields) {
      const files = Object.fromEntries(uploaded().map(([name, each]) => [name, [...each.files]]));
      return curlLine(PATH, { files: { ...files, ...roles.files() }, fields: { ...source(), ...fields } });
    },
  });
}

/** The samples are an earlier batch's, with the files that it gave back. */
async function nextBatchForm(page, kind, earlier) {
  const source = { kind: kind.name, from_batch: earlier.from_batch };
  const [upstream, roles] = await Promise.all([
    get(`${PATH}/${source.from_batch}`, {}, page.signal),
    roleFields(kind, kind.roles.slice(1), earlier.inputs),
  ]);
  const samples = field(
    "Samples",
    "Those of this batch, each with the files that it gave back",
    h("a", { href: link(`${BATCH.path}/${upstream.id}`) }, nameOf(upstream)),
  );
  return submissionForm(page, {
    type: BATCH,
    kind,
    path: PATH,
    inputs: { from_batch: samples, ...roles.byPlace },
    initial: earlier,
    missing: roles.missing,
    body: () => ({ ...source, inputs: roles.ids() }),
    held: () => ({ ...source, inputs: roles.held() }),
    curl: (fields) => curlLine(PATH, { files: roles.files(), fields: { ...source, ...fields } }),
  });
}
