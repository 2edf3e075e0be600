// Ticking files in the list, and deleting them.

import { remove } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { bytes, capital, count } from "../core/text.js";
import { button } from "../widgets/basics.js";
import { dialog, reporting } from "../widgets/dialog.js";

/** Files with the same bytes are stored once, and those are freed only with the last of them. */
function freed(files) {
  const alike = Map.groupBy(files.filter(({ copies }) => copies > 0), ({ sha256 }) => sha256);
  return [...alike.values()].reduce((sum, [one, ...rest]) => sum + (rest.length + 1 >= one.copies ? one.size : 0), 0);
}

/** Asks first. Resolves to those that are gone. */
async function deleteFiles(files) {
  const [title, accept] = files.length > 1
    ? Array(2).fill(`Delete ${count(files.length, "file")}`)
    : [`Delete ${files[0].name}`, "Delete file"];
  const used = files.filter(({ jobs }) => jobs > 0).length;
  const consequences = [
    files.length > 1 && h("div.several", files.map(({ name }) => h("div.clipped", name))),
    h("p", freed(files) ? `This frees ${bytes(freed(files))}.` : "This frees no space."),
    used > 0 &&
    h("p", `Jobs used ${files.length > 1 ? `${used} of them` : "it"}. Their results stay, but they cannot run again.`),
    files.some(({ path }) => path) && h("p", "A file that was registered in place stays where it is."),
  ];
  if (!(await dialog(`${title}?`, consequences, { accept, look: "danger" }))) return [];
  const refusals = new Map();
  for (const file of files) {
    await remove(`/v1/files/${file.id}`).catch((error) => {
      if (error.status === 409) refusals.set(file, h("p", capital(error.message)));
      else if (error.status !== 404) throw error;
    });
  }
  if (refusals.size) dialog(`${count(refusals.size, "file")} could not be deleted`, [...refusals.values()]);
  return files.filter((file) => !refusals.has(file));
}

/** It lasts from one page of the list to the next. `column` and `shown` are for the list, and `changed` follows a deletion. */
export function selection(changed) {
  const ticked = new Map();
  const bar = h("header.selection");
  let [files, list] = [[], null];

  function tick(ids, isOn) {
    for (const file of files.filter(({ id }) => ids.includes(id))) {
      if (isOn) ticked.set(file.id, file);
      else ticked.delete(file.id);
    }
    show();
  }

  async function destroy(chosen) {
    for (const { id } of await deleteFiles(chosen)) ticked.delete(id);
    await changed();
  }

  function clear() {
    ticked.clear();
    show();
  }

  function show() {
    const here = files.filter(({ id }) => ticked.has(id)).length;
    for (const box of list.querySelectorAll("tbody input")) box.checked = ticked.has(box.closest("tr").dataset.key);
    const all = list.querySelector("thead input") ?? {};
    Object.assign(all, { checked: here === files.length, indeterminate: here > 0 && here < files.length });
    bar.hidden = !files.length;
    patch(
      bar,
      h(
        "span",
        { role: "status" },
        ticked.size
          ? [h("strong", count(ticked.size, "file")), ` · deleting frees ${bytes(freed([...ticked.values()]))}`]
          : h("span.muted", "Tick files to delete several"),
      ),
      ticked.size > 0 && h(
        "div.actions",
        button("Untick all", clear, { look: "small quiet" }),
        button("Delete ticked", reporting(() => destroy([...ticked.values()])), { look: "small", symbol: "delete" }),
      ),
    );
  }

  const box = (name, ids) =>
    h("input", { type: "checkbox", "aria-label": name, onchange: ({ target }) => tick(ids(), target.checked) });

  return {
    bar,
    column: () => ({
      name: box("Tick all on this page", () => files.map(({ id }) => id)),
      look: "tick",
      cell: ({ id, name }) => box(`Tick ${name}`, () => [id]),
    }),
    /** As the list last had it, which a row's listeners may not know. */
    destroyOne: (id) => destroy(files.filter((file) => file.id === id)),
    shown(items, element) {
      [files, list] = [items, element];
      tick([...ticked.keys()], true);
    },
  };
}
