// A field that takes files: dropped, picked, pasted as text, stored earlier, or named as a reference.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { label } from "../core/text.js";
import { Upload } from "../core/upload.js";
import { button } from "../widgets/basics.js";
import { reporting } from "../widgets/dialog.js";
import { dropZone } from "./drop-zone.js";
import { field } from "./field.js";
import { fileItem } from "./file-item.js";
import { askForText, isPasted, pastedName } from "./paste.js";
import { preview } from "./preview.js";
import { chooseFiles, chooseReferences, getReference, isReference } from "./stored.js";

export const pastedFile = (name, text) => Object.assign(new Upload(new File([text], name)), { text });

/** The uploads that are under way in a form's fields. */
export const unfinished = (fields) =>
  [...fields.values()].flatMap(({ files = [] }) => [...files]).filter(({ id, error }) => !id && !error);

/**
 * It fires `input` when the user changes its files, and `arrived` when an upload ends.
 * Given a `kind`, each file shows what a job would make of it in the `role`.
 */
export function fileField(name, about, { single = false, suffix = "fa", kind, role = name } = {}) {
  const noun = label(name).toLowerCase();
  const [files, items] = [new Set(), new Map()];
  const list = h("ul.files");
  const fire = (type) => list.dispatchEvent(new Event(type, { bubbles: true }));
  let reading = kind && { kind, role };

  /** By default, a file takes the place of its own failed upload. */
  function add(
    file,
    replaced = [...files].find((old) => old.error && old.name === file.name && old.size === file.size),
  ) {
    if (single) clear();
    if (file.id && ids().includes(file.id)) return;
    const item = fileItem(file, {
      removed: () => drop(file) && fire("input"),
      edit: isPasted(file) && !file.error && reporting(() => edit(file)),
    });
    list.insertBefore(item.element, items.get(replaced)?.element ?? null);
    items.set(file, item);
    files.add(file);
    if (files.has(replaced)) takePlace(file, replaced);
    file.done?.then(() => files.has(file) && fire("arrived"));
    look(file);
    fire("input");
  }

  /** The order of files can matter, as it does for mates. */
  function takePlace(file, replaced) {
    const order = [...files].map((each) => (each === replaced ? file : each));
    drop(replaced);
    files.clear();
    for (const each of order) files.add(each);
  }

  function drop(file) {
    file.cancel?.();
    items.get(file).element.remove();
    items.delete(file);
    return files.delete(file);
  }

  const clear = () => files.forEach(drop);

  const ids = () => [...files].map(({ id }) => id);

  async function look(file) {
    if (!reading || file.error) return;
    const asked = reading;
    const isWanted = () => files.has(file) && reading === asked;
    const [source, ...others] = isReference(file)
      ? (await getReference(file.id).catch(() => ({}))).files ?? []
      : [file];
    const words = source && !others.length && (await preview(source, asked, isWanted));
    if (isWanted()) items.get(file).tell(words);
  }

  /** The one parameter that changes how files are read. */
  function setGaps(gaps) {
    if (!reading || reading.gaps === gaps) return;
    reading = { ...reading, gaps };
    files.forEach(look);
  }

  async function paste() {
    const text = await askForText({ title: `Paste the ${noun}`, name, reading });
    if (text) add(pastedFile(pastedName(name, suffix, files), text));
  }

  async function edit(file) {
    const earlier = file.text ?? (await (await request("GET", `/v1/files/${file.id}/content`)).text());
    const text = await askForText({ title: `Edit the ${noun}`, name: file.name, earlier, reading });
    if (text && text !== earlier) add(pastedFile(file.name, text), file);
  }

  const adding = (choose) => reporting(async () => (await choose(single)).forEach((file) => add(file)));
  const zone = dropZone({
    name,
    single,
    add: (file) => add(Object.assign(new Upload(file), { isLocal: true })),
    others: [
      button("Paste", paste, { "aria-label": `Paste ${noun}` }),
      button("Reuse", adding(chooseFiles), { "aria-label": `Reuse ${noun}` }),
      button("Reference", adding(chooseReferences), { "aria-label": `Reference as ${noun}` }),
    ],
  });
  const browse = zone.querySelector("button");
  browse.ariaLabel = `Browse for ${noun}`;
  return { ...field(label(name), about, browse, [zone, list]), files, ids, add, clear, setGaps };
}
