// What the forms for a job and for a batch share: the draft, the curl line, sending, and errors beside their fields.

import { go, link } from "../core/address.js";
import { idempotencyKey, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { button, card, copyable, failure, fold, notice } from "../widgets/basics.js";
import { confirmLoss, dialog } from "../widgets/dialog.js";
import { draftAt, dropDraft, saveDraft } from "./drafts.js";
import { failedFiles, showFaults } from "./faults.js";
import { unfinished } from "./file-field.js";
import { settingsFields } from "./settings.js";

/**
 * `inputs` are the fields for files, each under its place in the request, such as `inputs.reads`.
 * `missing()` lists those that need a file. `body()` is their part of the request, `held()` their part of a draft, and
 * `curl(fields)` the command.
 */
export function submissionForm(page, { type, kind, path, inputs, tools, initial, missing, body, held, curl }) {
  const settings = settingsFields(kind, initial);
  const fields = new Map(Object.entries({ ...inputs, ...settings.fields }));
  const [command, alerts] = [h("div"), h("div")];
  const run = h("button.button.primary.large", `Run ${type.noun}`);
  const undo = button("Start over", startOver, { look: "quiet", hidden: !draftAt(page.hash) });
  let attempt, interrupt;

  const isShown = () => form.isConnected && location.hash === page.hash;

  function refresh() {
    const { params, metadata, device } = settings.read();
    fill(command, copyable(curl({ ...params, ...(metadata && { metadata }), ...(device && { device }) })));
    for (const input of Object.values(inputs)) input.setGaps?.(params.gaps);
    const draft = {
      title: page.title,
      repairs: initial.repairs,
      ...held(),
      params,
      metadata,
      requested_device: device,
    };
    if (!undo.hidden) saveDraft(page.hash, draft, (run.disabled || unfinished(fields).length > 0) && form);
  }

  function changed() {
    interrupt?.();
    attempt = null;
    undo.hidden = false;
    refresh();
  }

  async function startOver() {
    if (!(await confirmLoss("Start over?", "The form forgets its files and settings.", "Clear the form"))) return;
    interrupt?.();
    for (const input of Object.values(inputs)) input.clear?.();
    finish();
    page.reopen();
  }

  function finish() {
    undo.hidden = true;
    dropDraft(page.hash);
  }

  function complain(error) {
    if (error?.status === 401) return; // the draft waits
    const faults = showFaults(fields, alerts, error);
    // The user need not stay on the form while its files arrive.
    if (error && !isShown()) return dialog(`Your ${type.noun} did not start`, failure(error));
    form.querySelector("[aria-invalid=true]")?.focus();
    if (faults.has("params")) settings.element.querySelector(":scope > .errors").scrollIntoView({ block: "nearest" });
  }

  function refuseAny(errors) {
    errors.push(...missing().map((field) => ({ field, detail: "Add a file." })), ...failedFiles(fields));
    const message = errors.map(({ field, detail }) => `${field}: ${detail}`).join("; ");
    if (errors.length) throw Object.assign(new Error(message), { errors });
  }

  /** Resolves to whether the form is still the one that Run was pressed on. */
  async function getReady() {
    let isSame = true;
    const change = new Promise((resolve) => (interrupt = () => resolve(isSame = false)));
    const faults = await settings.faults();
    while (isSame) {
      refuseAny(faults);
      if (!unfinished(fields).length) break;
      fill(run, "Runs once uploaded…");
      await Promise.race([change, ...unfinished(fields).map(({ done }) => done)]);
    }
    return isSame;
  }

  async function send() {
    if (!(await getReady())) {
      const advice = h("p", "Press Run again when the form is as you want it.");
      return fill(alerts, notice("warning", `The ${type.noun} has not started`, advice));
    }
    attempt ??= idempotencyKey();
    const { id } = await post(path, { ...body(), ...settings.read() }, attempt);
    finish();
    if (!isShown()) return;
    history.replaceState(null, "", link(`${type.form}/${kind.name}`, { from: id })); // for Back to find
    go(`${type.path}/${id}`);
  }

  async function onsubmit(event) {
    event.preventDefault();
    complain(null);
    run.disabled = true;
    undo.hidden = false;
    refresh();
    await send().catch(complain);
    fill(run, `Run ${type.noun}`).disabled = false;
    if (draftAt(page.hash)) refresh();
    if (document.activeElement === document.body) run.focus();
  }

  // Whoever is choosing a file, or editing one, does not want the run to start without it.
  const onclick = ({ target }) => target.closest(".field button") && interrupt?.();

  const form = h(
    "form.submission",
    { onsubmit, onclick, oninput: changed, onarrived: refresh, novalidate: true },
    card("Input", tools, h("div.fields", Object.values(inputs).map(({ element }) => element))),
    settings.element,
    h("section.card", fold(`The same ${type.noun} with curl`, command)),
    h("footer.stack", alerts, h("div.actions", run, undo)),
  );
  refresh();
  return form;
}
