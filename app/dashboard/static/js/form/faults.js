// Showing what is wrong with a request beside the fields that made it.

import { fill } from "../core/dom.js";
import { failure } from "../widgets/basics.js";

export const failedFiles = (fields) =>
  [...fields]
    .filter(([, { files = [] }]) => [...files].some(({ error }) => error))
    .map(([field]) => ({ field, detail: "Remove the file that failed, or add it again." }));

/**
 * `fields` are by their place in the request, and what is no field's goes in `rest`. No `error` clears them all.
 * Returns the faults by field.
 */
export function showFaults(fields, rest, error) {
  const owner = (place) => [...fields.keys()].find((key) => `${place}.`.startsWith(`${key}.`));
  const faults = Map.groupBy(error?.errors ?? [], (fault) => owner(fault.field));
  for (const [key, each] of fields) each.complain((faults.get(key) ?? []).map(({ detail }) => detail));
  const others = faults.size ? (faults.get(undefined) ?? []).map(({ detail }) => new Error(detail)) : [error];
  fill(rest, others.map((other) => other && failure(other)));
  return faults;
}
