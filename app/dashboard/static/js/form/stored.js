// Files and references that the server has already.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, bytes, count } from "../core/text.js";
import { empty } from "../widgets/basics.js";
import { dialog } from "../widgets/dialog.js";

const MOST_LISTED = 1000;

/** A request takes its label in place of an id. */
const asFile = ({ label, size, description, file_count: files }) => ({
  id: label,
  name: label,
  size,
  reference: label,
  about: [description, files > 1 && count(files, "file")].filter(Boolean).join(" · "),
});

export const isReference = ({ id }) => id?.includes("@");

export const getReference = (label) => get(`/v1/references/${encodeURIComponent(label)}`);

/** As it is now: it may have been deleted since. */
export const lookUp = ({ id, name = "A file", isLocal }) =>
  (isReference({ id }) ? getReference(id).then(asFile) : get(`/v1/files/${id}`)).then(
    (file) => ({ ...file, isLocal }),
    (error) => ({ name, wasId: id, error: error.status === 404 ? new Error("it has been deleted") : error }),
  );

/** A reference in place of its files, where all of them are there. */
export async function withReferences(files) {
  const parts = Map.groupBy(files.filter((file) => file.reference && !isReference(file)), (file) => file.reference);
  const wholes = new Map();
  for (const [label, own] of parts) {
    const reference = await getReference(label).catch(() => null);
    if (reference?.file_count === own.length) wholes.set(label, asFile(reference));
  }
  return [...new Set(files.map((file) => wholes.get(file.reference) ?? file))];
}

export async function chooseFiles(single) {
  const { items, next } = await get("/v1/files", { limit: MOST_LISTED });
  const none = empty("file", "No files yet", "What you upload will be listed here.");
  return choose("Reuse files", items, { single, next, none, detail: (file) => ago(file.created_at) });
}

export async function chooseReferences(single) {
  const { items, next } = await get("/v1/references", { limit: MOST_LISTED });
  const none = empty(
    "reference",
    "No references yet",
    "An admin can give a file a name and a version, for all to use.",
  );
  return choose("Use a reference", items.map(asFile), { single, next, none, detail: () => null });
}

async function choose(title, items, { single, next, none, detail }) {
  if (!items.length) return dialog(title, none).then(() => []);
  const boxes = items.map(() => h("input", { type: single ? "radio" : "checkbox", name: "stored" }));
  const rows = items.map((item, place) =>
    h(
      "label",
      boxes[place],
      h("span.name", item.name, item.about && h("small.clipped", item.about)),
      h("small", bytes(item.size), detail(item) && [" · ", detail(item)]),
    )
  );
  const fits = ({ name, about }, text) => `${name} ${about ?? ""}`.toLowerCase().includes(text.toLowerCase());
  const oninput = ({ target }) => rows.forEach((row, place) => (row.hidden = !fits(items[place], target.value)));
  const content = [
    h("input", {
      type: "search",
      placeholder: "Filter by name",
      "aria-label": "Filter by name",
      autofocus: true,
      oninput,
    }),
    h("div.choices", rows),
    next && h("p.muted", `These are the newest ${MOST_LISTED}.`),
  ];
  return (await dialog(title, content, { accept: "Add" }))
    ? items.filter((_, place) => boxes[place].checked).reverse()
    : [];
}
