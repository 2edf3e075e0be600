// A field that takes files: dropped, picked, pasted as text, or stored earlier.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { ago, bytes, label } from "../core/text.js";
import { Upload } from "../core/upload.js";
import { button, empty } from "../widgets/basics.js";
import { dialog, reporting } from "../widgets/dialog.js";
import { dropZone } from "./drop-zone.js";
import { field } from "./field.js";
import { fileItem } from "./file-item.js";

const MOST_STORED = 1000;

/** It fires `input` whenever its files change. */
export function fileField(name, about, { single = false, suffix = "fa" } = {}) {
  const noun = label(name).toLowerCase();
  const files = new Set();
  const list = h("ul.files");
  const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));

  function add(file) {
    if (single) clear();
    if (file.id && [...files].some(({ id }) => id === file.id)) return;
    files.add(file);
    list.append(fileItem(file, () => files.delete(file) && changed()));
    file.done?.then(changed);
    changed();
  }

  function clear() {
    for (const file of files) file.cancel?.();
    files.clear();
    fill(list);
  }

  const ids = () => [...files].map(({ id }) => id);

  async function paste() {
    const text = h("textarea", { rows: 12, spellcheck: "false", autofocus: true, "aria-label": label(name) });
    const accepted = await dialog(`Paste the ${noun}`, text, { accept: "Add" });
    if (accepted && text.value.trim()) add(new Upload(new File([text.value], `pasted-${name}.${suffix}`)));
  }

  const zone = dropZone({
    name,
    single,
    add: (file) => add(Object.assign(new Upload(file), { isLocal: true })),
    others: [
      button("Paste", paste, { "aria-label": `Paste ${noun}` }),
      button(
        "Reuse",
        reporting(async () => (await chooseStored(single)).forEach(add)),
        { "aria-label": `Reuse ${noun}` },
      ),
    ],
  });
  const browse = zone.querySelector("button");
  browse.ariaLabel = `Browse for ${noun}`;
  return { ...field(label(name), about, browse, [zone, list]), files, ids, add };
}

async function chooseStored(single) {
  const { items, next } = await get("/v1/files", { limit: MOST_STORED });
  if (!items.length) {
    return dialog("Reuse files", empty("file", "No files yet", "What you upload will be listed here.")).then(() => []);
  }
  const boxes = items.map(() => h("input", { type: single ? "radio" : "checkbox", name: "stored" }));
  const rows = items.map((file, place) =>
    h("label", boxes[place], h("span.name", file.name), h("small", bytes(file.size), " · ", ago(file.created_at)))
  );
  const oninput = ({ target }) =>
    rows.forEach((row, place) => (row.hidden = !items[place].name.toLowerCase().includes(target.value.toLowerCase())));
  const content = [
    h("input", {
      type: "search",
      placeholder: "Filter by name",
      "aria-label": "Filter by name",
      autofocus: true,
      oninput,
    }),
    h("div.choices", rows),
    next && h("p.muted", `These are the newest ${MOST_STORED}.`),
  ];
  return (await dialog("Reuse files", content, { accept: "Add" }))
    ? items.filter((_, place) => boxes[place].checked).reverse()
    : [];
}
