// The form that runs some of a batch's samples again, into the same batch.

import { link } from "../core/address.js";
import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capital, count, number } from "../core/text.js";
import { field } from "../form/field.js";
import { fileField } from "../form/file-field.js";
import { shortForm } from "../form/short-form.js";
import { badge, button, card, linkButton } from "../widgets/basics.js";
import { isActive, spoken } from "../widgets/work.js";

const [MOST_SAMPLES, MOST_NAMES] = [200, 4];

const needsRepair = ({ status }) => status === "failed" || status === "cancelled";

/** It starts with the sample that the address names, or else with all that failed or were cancelled. */
export async function repairCard(page, batch) {
  const path = `/v1/batches/${batch.id}`;
  const { items: samples } = await get(`${path}/samples`, {}, page.signal);
  const { repair: named } = page.query;
  const first = samples.filter((sample) => (named ? sample.id === named && !isActive(sample) : needsRepair(sample)));
  const chosen = new Set(first.map(({ id }) => id));
  const fields = new Map();
  const choice = sampleChoice([...new Set([...first, ...samples])], chosen, fields);
  const mended = fileField("mended_files", `Optional. Each takes the place of the file with its name. ${rest(batch)}`);
  const reason = field("Reason", "Optional. The batch's history keeps it.", h("input", { autocomplete: "off" }));
  fields.set("samples", choice).set("replace", mended).set("reason", reason);
  const back = link(`/batches/${batch.id}`);

  async function send(headers) {
    const own = [...chosen].map((id) => [id, fields.get(`files.${id}`)?.ids()]).filter(([, ids]) => ids?.length);
    const body = {
      samples: [...chosen],
      reason: reason.control.value.trim(),
      ...(mended.files.size > 0 && { replace: mended.ids() }),
      ...(own.length > 0 && { files: Object.fromEntries(own) }),
    };
    await post(`${path}/repairs`, body, headers);
    if (!page.signal.aborted) location.replace(back);
  }

  const form = shortForm({
    content: [choice.element, h("div.fields", mended.element, reason.element)],
    fields,
    action: () => `Run ${count(chosen.size, "sample")} again`,
    others: linkButton("Close", back, { look: "quiet" }),
    faults: () => (chosen.size ? [] : [{ field: "samples", detail: "Tick at least one sample." }]),
    send,
  });
  return card("Run samples again", null, form);
}

function rest({ from_batch: earlier, run_folder: folder }) {
  if (earlier) return "Other samples take what the earlier batch gives now.";
  return folder ? "A file that was mended in the run folder is found there." : "The others stay.";
}

/** Ticks change `chosen`. A sample's own field for files is in `fields` for just as long as it is shown. */
function sampleChoice(samples, chosen, fields) {
  const [list, more] = [h("div.reruns"), h("p.muted")];
  const rows = new Map();
  const search = h("input", { type: "search", placeholder: "Find a sample", oninput: show });

  function show() {
    const sought = search.value.trim().toLowerCase();
    const fitting = samples.filter(({ id }) => id.toLowerCase().includes(sought));
    const shown = new Set(fitting.slice(0, MOST_SAMPLES));
    for (const sample of shown) rows.has(sample) || rows.set(sample, sampleRow(sample, chosen, fields));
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

function sampleRow(sample, chosen, fields) {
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
    fields.set(key, fileField("sample_files", "All that this sample is to have, in place of those above"));
    refresh();
    fields.get(key).control.focus();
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
      h("label", box, h("strong", sample.id), badge(status, capital(spoken(status)))),
      other,
    ),
    error && h("p.bad", error),
    files.length > 0 && h("small", names.join(", ")),
    below,
  );
  refresh();
  return { element, refresh };
}
