import { steady } from "../core/clicks.js";
import { fill, h, patch, uniqueId } from "../core/dom.js";
import { bytes, capital } from "../core/text.js";
import { bar, iconButton } from "../widgets/basics.js";
import { icon } from "../widgets/icons.js";
import { isReference } from "./stored.js";

/** A line for a stored file, a reference or an `Upload`. `tell(words)` says below it what the file holds. */
export function fileItem(file, { removed, edit } = {}) {
  const [line, understood] = [h("div.line"), h("div.understood")];
  const element = h("li.chosen", { "data-key": uniqueId() }, line, understood);

  function remove() {
    for (let below = element; (below = below.nextElementSibling);) steady(below);
    file.cancel?.();
    element.remove();
    removed?.();
  }

  function show() {
    const { name, size, sent, id, error, state } = file;
    const share = `${bytes(sent ?? 0)} of ${bytes(size ?? 0)}`;
    const words = { waiting: "Waiting", sending: share, interrupted: `Connection lost at ${share}. Trying again…` };
    element.classList.toggle("failed", Boolean(error));
    element.classList.toggle("stored", Boolean(id));
    patch(
      line,
      icon(
        error || understood.querySelector(".bad") ? "alert" : isReference(file) ? "reference" : id ? "check" : "file",
      ),
      h("span.name", { title: name }, name),
      h("span.state", error ? capital(error.message) : id ? bytes(size) : words[state]),
      h("span.tools", edit && iconButton("edit", `Edit ${name}`, edit), iconButton("close", `Remove ${name}`, remove)),
      !error && !id && bar(sent / (size || 1), `Uploading ${name}`),
    );
  }

  function tell(words) {
    fill(understood, file.about && h("p", file.about), words);
    show();
  }

  file.addEventListener?.("change", show);
  tell();
  return { element, tell };
}
