// The form that runs some of a batch's samples again, into the same batch.

import { link } from "../core/address.js";
import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { session } from "../core/session.js";
import { count, number } from "../core/text.js";
import { busyForm, draftAt } from "../form/drafts.js";
import { field } from "../form/field.js";
import { fileField } from "../form/file-field.js";
import { held, reuse } from "../form/roles.js";
import { shortForm } from "../form/short-form.js";
import { button, card } from "../widgets/basics.js";
import { isActive, sampleBadge } from "../widgets/work.js";

const [MOST_SAMPLES, MOST_NAMES] = [200, 4];

const needsRepair = ({ status }) => status === "failed" || status === "cancelled";

export async function repairCard(page, batch) {
  // A draft is of no use once the batch has been repaired.
  const hash = link(`/batches/${batch.id}`, { repair: page.query.repair, repairs: batch.repairs });
  return card("Run samples again", null, busyForm(hash) ?? (await repairForm(page, batch, hash)));
}

/** It starts as it was left, or with the sample that the address names, or with all that failed or were cancelled. */
async function repairForm(page, batch, hash) {
  const path = `/v1/batches/${batch.id}`;
  const { items: samples } = await get(`${path}/samples`, {}, page.signal);
  const { repair: named } = page.query;
  const draft = draftAt(hash) ?? { samples: named ? [named] : samples.filter(needsRepair).map(({ id }) => id) };
  const first = samples.filter((sample) => draft.samples.includes(sample.id) && !isActive(sample));
  const chosen = new Set(first.map(({ id }) => id));

  const kind = session.kinds.get(batch.kind);
  const reading = { kind, role: kind.roles[0].name };
  const fields = new Map();
  function addFiles(id) {
    const own = fileField("sample_files", "All that this sample is to have, in place of those above", reading);
    fields.set(`files.${id}`, own);
    return own;
  }
  const replacing = `Optional. Each takes the place of the file with its name. ${rest(batch)}`;
  const mended = fileField("mended_files", replacing, reading);
  await Promise.all([
    reuse(mended, draft.replace),
    ...Object.entries(draft.files ?? {}).map(([id, files]) => chosen.has(id) && reuse(addFiles(id), files)),
  ]);
  const choice = sampleChoice([...new Set([...first, ...samples])], { chosen, fields, addFiles });
  const reason = field(
    "Reason",
    "Optional. The batch's history keeps it.",
    h("input", { value: draft.reason, autocomplete: "off" }),
  );
  fields.set("samples", choice).set("replace", mended).set("reason", reason);

  /** The request, or the draft, by what `list` gives of a field's files. */
  function read(list) {
    const own = [...chosen].map((id) => [id, fields.get(`files.${id}`)]).filter(([, each]) => each?.files.size);
    return {
      samples: [...chosen],
      reason: reason.control.value.trim(),
      ...(mended.files.size > 0 && { replace: list(mended) }),
      ...(own.length > 0 && { files: Object.fromEntries(own.map(([id, each]) => [id, list(each)])) }),
    };
  }

  const back = link(`/batches/${batch.id}`);
  return shortForm({
    hash,
    back,
    content: [choice.element, h("div.fields", mended.element, reason.element)],
    fields,
    action: () => `Run ${count(chosen.size, "sample")} again`,
    faults: () => (chosen.size ? [] : [{ field: "samples", detail: "Tick at least one sample." }]),
    draft: () => read(held),
    send: (headers) => post(`${path}/repairs`, read(({ ids }) => ids()), headers).then(() => back),
  });
}

function rest({ from_batch: earlier, run_folder: folder }) {
  if (earlier) return "Other samples take what the earlier batch gives now.";
  return folder ? "A file that was mended in the run folder is found there." : "The others stay.";
}

/** Ticks change `chosen`. `addFiles(id)` puts a sample's own field in `fields`, where it stays until it is unticked. */
function sampleChoice(samples, form) {
  const { chosen, fields } = form;
  const [list, more] = [h("div.reruns"), h("p.muted")];
  const rows = new Map();
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault(); // which would start the repair
  const search = h("input", { type: "search", placeholder: "Find a sample", oninput: show, onkeydown });

  function show() {
    const sought = search.value.trim().toLowerCase();
    const fitting = samples.filter(({ id }) => id.toLowerCase().includes(sought));
    const shown = new Set(fitting.filter(({ id }, place) => place < MOST_SAMPLES || fields.has(`files.${id}`)));
    for (const sample of shown) rows.has(sample) || rows.set(sample, sampleRow(sample, form));
    fill(list, [...shown].map((sample) => rows.get(sample).element));
    const unseen = chosen.size - [...shown].filter(({ id }) => chosen.has(id)).length;
    fill(
      more,
      !fitting.length && "No sample fits. ",
      fitting.length > shown.size && `${number(fitting.length - shown.size)} more are found by name. `,
      unseen > 0 && `${count(unseen, "ticked sample is", "ticked samples are")} not shown.`,
    );
  }

  const tick = (fits) => () => {
    chosen.clear();
    for (const sample of samples.filter(fits)) chosen.add(sample.id);
    for (const row of rows.values()) row.refresh();
    show();
    list.dispatchEvent(new Event("input", { bubbles: true }));
  };

  show();
  const tools = h(
    "div.actions",
    search,
    button("Tick failed and cancelled", tick(needsRepair), { look: "small" }),
    button("Untick all", tick(() => false), { look: "small" }),
  );
  const about = "Their new results take the place of the old in the batch's tables. The earlier jobs are kept.";
  return field("Samples", about, search, [tools, list, more]);
}

function sampleRow(sample, { chosen, fields, addFiles }) {
  const [key, below] = [`files.${sample.id}`, h("div")];
  const box = h("input", { type: "checkbox", disabled: isActive(sample), "aria-label": sample.id, oninput });
  const other = button("Other files", addField, { look: "small", "aria-label": `Other files for ${sample.id}` });

  function oninput() {
    chosen[box.checked ? "add" : "delete"](sample.id);
    refresh();
  }

  function refresh() {
    box.checked = chosen.has(sample.id);
    if (!box.checked) {
      fields.get(key)?.clear();
      fields.delete(key);
    }
    other.hidden = !box.checked || fields.has(key);
    fill(below, fields.get(key)?.element);
  }

  function addField() {
    const { control } = addFiles(sample.id);
    refresh();
    control.focus();
  }

  const { files, status, error } = sample;
  const names = [
    ...files.slice(0, MOST_NAMES),
    ...(files.length > MOST_NAMES ? [`${number(files.length)} in all`] : []),
  ];
  const element = h(
    "div.rerun",
    h(
      "div.actions",
      h("label", box, h("strong", sample.id), sampleBadge(status)),
      other,
    ),
    error && h("p.bad", error),
    files.length > 0 && h("small", names.join(", ")),
    below,
  );
  refresh();
  return { element, refresh };
}
