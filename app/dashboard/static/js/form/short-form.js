// A form of a few fields that sends one request. It cannot be sent while a file is on its way.

import { idempotencyKey } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { linkButton } from "../widgets/basics.js";
import { draftAt, dropDraft, saveDraft } from "./drafts.js";
import { failedFiles, showFaults } from "./faults.js";
import { unfinished } from "./file-field.js";

/**
 * `fields` are by their place in the request, and `faults()` lists what is wrong, as the API would. What `draft()` gives
 * is kept under `hash` until the form is sent, or is closed for the page `back`.
 * `send(headers)` resolves to the page to go to.
 */
export function shortForm({ hash, back, content, fields, action, faults, draft, send }) {
  const [submit, alerts] = [h("button.button.primary"), h("div")];
  let attempt, isSending;

  function refresh(isBegun = draftAt(hash)) {
    const isUploading = unfinished(fields).length > 0;
    fill(submit, isUploading ? "Uploading…" : action()).disabled = isUploading || isSending;
    if (isBegun) saveDraft(hash, draft(), isUploading && form);
  }

  function complain(error) {
    showFaults(fields, alerts, error);
    form.querySelector("[aria-invalid=true]")?.focus();
  }

  function finish(next) {
    dropDraft(hash);
    if (form.isConnected) location.replace(next);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const errors = [...faults(), ...failedFiles(fields)];
    complain(errors.length ? { errors } : null);
    if (errors.length) return;
    attempt ??= idempotencyKey();
    isSending = true;
    refresh();
    await send(attempt).then(finish, complain);
    isSending = false;
    refresh();
  }

  function oninput() {
    attempt = null;
    refresh(true);
  }

  function close() {
    for (const each of fields.values()) each.clear?.();
    dropDraft(hash);
  }

  const form = h(
    "form.short",
    { onsubmit, oninput, onarrived: () => refresh(), novalidate: true },
    content,
    alerts,
    h("div.actions", submit, linkButton("Close", back, { look: "quiet", onclick: close })),
  );
  refresh();
  return form;
}
