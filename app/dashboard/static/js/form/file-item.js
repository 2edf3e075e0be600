import { h, patch } from "../core/dom.js";
import { bytes, capital } from "../core/text.js";
import { bar, iconButton } from "../widgets/basics.js";
import { icon } from "../widgets/icons.js";

/** A line for a stored file or an `Upload`, with a button that takes it away. */
export function fileItem(file, removed) {
  const item = h("li");

  function remove() {
    file.cancel?.();
    item.remove();
    removed?.();
  }

  function show() {
    const { name, size, sent, id, error, state } = file;
    const share = `${bytes(sent ?? 0)} of ${bytes(size ?? 0)}`;
    const word = { waiting: "Waiting", sending: share, interrupted: `Connection lost at ${share}. Trying again…` }[
      state
    ];
    item.className = error ? "failed" : id ? "stored" : "";
    patch(
      item,
      icon(error ? "alert" : id ? "check" : "file"),
      h("span.name", name),
      h("span.state", error ? capital(error.message) : id ? bytes(size) : word),
      iconButton("close", `Remove ${name}`, remove),
      !error && !id && bar(sent / (size || 1), `Uploading ${name}`),
    );
  }

  file.addEventListener?.("change", show);
  show();
  return item;
}
