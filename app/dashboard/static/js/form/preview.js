// What the server makes of a file's first bytes, in words.

import { request, url } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital, count, number } from "../core/text.js";

const WHOLE_BYTES = 2 ** 20; // the most that the server takes
const HEAD_BYTES = 2 ** 19;
const LONGEST_NAME = 40;

const FORMATS = { genbank: "GenBank", bare: "one a line", table: "a table", oligos: "as oligos", sheet: "" };

let line = Promise.resolve();

/**
 * `source` is `{ blob }` or `{ id }`, and `reading` `{ kind, role, gaps }`. Files take turns, so that uploads keep their
 * connections. It resolves to null if there is nothing to tell, or the file is no longer wanted by its turn.
 */
export function preview({ blob, id }, { kind, role, gaps }, isWanted) {
  async function ask() {
    if (!isWanted()) return null;
    const body = blob?.slice(0, blob.size > WHOLE_BYTES ? HEAD_BYTES : WHOLE_BYTES);
    const query = { role, gaps, ...(blob ? { size: blob.size } : { file: id }) };
    const found = await (await request("POST", url(`/v1/kinds/${kind.name}/preview`, query), { body })).json();
    return words(found, kind.roles.find(({ name, takes }) => name === role && takes === "panel") && role);
  }
  return (line = line.then(ask).catch(() => null)); // the job has the last word
}

function words(found, plural) {
  const { error, warnings } = found;
  if (error) return h("p.bad", error.line ? `Line ${number(error.line)}: ${error.cause}` : capital(error.cause));
  return [h("p", contents(found, plural)), warnings.map((warning) => h("p.warned", capital(warning)))];
}

function contents({ whole, format, alphabet, records, first }, plural) {
  const form = FORMATS[format] ?? format?.toUpperCase();
  if (!records) return form;
  const isProtein = alphabet === "protein";
  const noun = plural?.replace(/s$/, "") ??
    (isProtein ? "protein" : { sheet: "sample", fastq: "read", bam: "read" }[format] ?? "sequence");
  const record = ({ name, length }) =>
    [clipped(name), length !== null && count(length, isProtein ? "residue" : "base")].filter(Boolean).join(", ");
  const shown = noun === "read" ? first.slice(0, 1) : first;
  const more = records > shown.length || !whole ? "…" : "";
  const amount = whole ? count(records, noun) : `At least ${count(records, noun)}`;
  return `${amount}${form && ` (${form})`}: ${shown.map(record).join("; ")}${more}`;
}

const clipped = (name) => (name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name);
