// Forms that were begun and not sent, each under its address.

import { forget, keep, recall, slots } from "../core/memory.js";

const DRAFT = "draft ";

/** A browser cannot keep an upload, so a form that has some stays whole, as long as the tab does. */
const busy = new Map();

export const busyForm = (hash) => busy.get(hash);

/** A job's or a batch's has the shape of an earlier one, so that a form starts from either in the same way. */
export const draftAt = (hash) => recall(DRAFT + hash);

export const draftsUnder = (start) =>
  slots(DRAFT + start).sort().map((slot) => ({ hash: slot.slice(DRAFT.length), ...recall(slot) }));

export function saveDraft(hash, draft, formIfBusy) {
  keep(DRAFT + hash, draft);
  if (formIfBusy) busy.set(hash, formIfBusy);
  else busy.delete(hash);
}

export function dropDraft(hash) {
  forget(DRAFT + hash);
  busy.delete(hash);
}
