// A file field for each of a kind's roles, and its files from one form to the next.

import { fileField, pastedFile } from "./file-field.js";
import { lookUp, withReferences } from "./stored.js";

/** `earlier` has, for each role, the files to start with. */
export async function roleFields(kind, roles, earlier = {}) {
  const fields = roles.map(({ name, description, optional }) => [
    name,
    { ...fileField(name, optional ? `Optional. ${description}` : description, { kind }), optional },
  ]);
  await Promise.all(fields.map(([name, field]) => reuse(field, earlier[name])));
  const each = (chosen, read, prefix = "") =>
    Object.fromEntries(chosen.map(([name, field]) => [prefix + name, read(field)]));
  const inUse = () => fields.filter(([, { files, optional }]) => files.size || !optional);
  return {
    byRole: each(fields, (field) => field),
    byPlace: each(fields, (field) => field, "inputs."),
    missing: () => inUse().filter(([, { files }]) => !files.size).map(([name]) => `inputs.${name}`),
    files: () => each(inUse(), ({ files }) => [...files]),
    ids: () => each(inUse(), ({ ids }) => ids()),
    held: () => each(fields, held),
  };
}

/** A field's files, as a draft keeps them. */
export const held = ({ files }) =>
  [...files].map(({ id, wasId, name, size, isLocal, text }) =>
    id || wasId ? { id: id ?? wasId, name, isLocal } : { name, size, text }
  );

/** A job or a draft lists its files, and a batch only their ids. */
export async function reuse(field, files = []) {
  const found = await Promise.all(files.map((file) => restore(typeof file === "string" ? { id: file } : file)));
  for (const file of await withReferences(found)) field.add(file, null);
}

function restore(file) {
  if (file.id) return lookUp(file);
  if (file.text) return pastedFile(file.name, file.text);
  return { ...file, error: new Error("its upload was cut off. Add it again, and it goes on") };
}
