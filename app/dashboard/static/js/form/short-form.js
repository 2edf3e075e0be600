// A form of a few fields that sends one request. It cannot be sent while a file is on its way.

import { fill, h } from "../core/dom.js";
import { showFaults } from "./faults.js";

/**
 * `fields` are by their place in the request. `faults()` lists what is wrong, as the API would.
 * `send(headers)` gets the same Idempotency-Key for as long as the form is unchanged, in case an answer is lost.
 */
export function shortForm({ content, fields, action, others, faults, send }) {
  const [submit, trouble] = [h("button.button.primary"), h("div")];
  const files = () => [...fields.values()].flatMap(({ files = [] }) => [...files]);
  let attempt, isSending;

  function refresh() {
    const isUploading = files().some(({ id, error }) => !id && !error);
    fill(submit, isUploading ? "Uploading…" : action()).disabled = isUploading || isSending;
  }

  function complain(error) {
    showFaults(fields, trouble, error);
    form.querySelector("[aria-invalid=true]")?.focus();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const broken = [...fields].filter(([, { files = [] }]) => [...files].some(({ error }) => error));
    const errors = [...faults(), ...broken.map(([field]) => ({ field, detail: "Remove the file that failed." }))];
    complain(errors.length ? { errors } : null);
    if (errors.length) return;
    attempt ??= crypto.getRandomValues(new BigUint64Array(2)).join("-");
    isSending = true;
    refresh();
    await send({ "Idempotency-Key": attempt }).catch(complain);
    isSending = false;
    refresh();
  }

  function oninput() {
    attempt = null;
    refresh();
  }

  const form = h(
    "form.short",
    { onsubmit, oninput, onarrived: refresh, novalidate: true },
    content,
    trouble,
    h("div.actions", submit, others),
  );
  refresh();
  return form;
}
