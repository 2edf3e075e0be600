// Text in place of a file.

import { fill, h } from "../core/dom.js";
import { afterTyping } from "../core/live.js";
import { forget, keep, recall } from "../core/memory.js";
import { dialog } from "../widgets/dialog.js";
import { preview } from "./preview.js";

const PASTED = "pasted-";

export const isPasted = ({ name, isLocal, reference }) => name.startsWith(PASTED) && !isLocal && !reference;

/** One that none of the `files` has, since results tell files apart by name. */
export function pastedName(role, suffix, files) {
  const names = new Set([...files].map(({ name }) => name));
  for (let n = 1;; n++) {
    const name = `${PASTED}${role}${n > 1 ? `-${n}` : ""}.${suffix}`;
    if (!names.has(name)) return name;
  }
}

/**
 * Resolves to the text, unless the user goes back. What is typed waits for the dialog's next opening, except for a change
 * to the `earlier` text that the user has turned down.
 */
export async function askForText({ title, name, earlier, reading }) {
  const { hash } = location;
  const slot = `typing ${hash} ${name} ${earlier === undefined}`;
  const text = h("textarea", { rows: 12, spellcheck: "false", autofocus: true, "aria-label": title });
  const understood = h("div.understood", { "aria-live": "polite" });
  text.value = recall(slot) ?? earlier ?? "";

  const look = afterTyping(async () => {
    const { value } = text;
    const isCurrent = () => text.isConnected && text.value === value;
    const words = reading && value.trim() && await preview({ blob: new Blob([value]) }, reading, isCurrent);
    if (isCurrent()) fill(understood, words || null);
  });
  text.addEventListener("input", () => keep(slot, text.value));
  text.addEventListener("input", look);
  look();

  const opener = document.activeElement;
  const accepted = await dialog(title, [text, understood], {
    accept: earlier === undefined ? "Add" : "Save",
    wide: true,
  });
  if (accepted || (earlier !== undefined && opener.isConnected && location.hash === hash)) forget(slot);
  return accepted && text.value.trim() ? text.value : null;
}
