// A file field for each of a kind's roles.

import { get } from "../core/api.js";
import { fileField } from "./file-field.js";

/** `earlier` has, for each role, the files to start with. */
export async function roleFields(roles, earlier = {}) {
  const fields = roles.map(({ name, description, optional }) => [
    name,
    { ...fileField(name, optional ? `Optional. ${description}` : description), optional },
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
  };
}

/** A job lists its files, and a batch only their ids. */
export async function reuse(field, files = []) {
  (await Promise.all(files.map((file) => stored(file.id ? file : { id: file })))).forEach(field.add);
}

/** A file of an earlier job, which may have been deleted since. */
const stored = ({ id, name = "A file" }) =>
  get(`/v1/files/${id}`).catch((error) => ({
    name,
    error: error.status === 404 ? new Error("it has been deleted") : error,
  }));
