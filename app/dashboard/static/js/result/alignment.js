// One alignment, letter by letter, from its CIGAR and the job's `letters` table.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, percent } from "../core/text.js";
import { button, copyable } from "../widgets/basics.js";
import { dialog } from "../widgets/dialog.js";

const BLOCKS_AT_ONCE = 200;

export async function showAlignment(job, row, offset) {
  const query = { table: "letters", format: "json", offset, limit: 1 };
  const [letters] = job.params.keep_letters ? await get(`/v1/jobs/${job.id}/result`, query) : [];
  const runs = Array.from(row.cigar.matchAll(/(\d+)(\D)/g), ([, length, operation]) => [Number(length), operation]);
  const columns = (operations) =>
    runs.reduce((sum, [length, operation]) => sum + (operations.includes(operation) ? length : 0), 0);
  const figures = {
    Score: number(row.score),
    "E-value": row.evalue?.toPrecision(2),
    Identity: percent(row.identity),
    Columns: number(columns("=XID")),
    Mismatches: number(columns("X")),
    "Gap letters": number(columns("ID")),
    Strand: row.strand,
  };
  const content = [
    row.description && h("p.muted", row.description),
    h(
      "dl.figures",
      Object.entries(figures).map(([name, value]) => value && h("div", h("dt", name), h("dd", value))),
    ),
    letters ? readable(row, runs, letters) : [
      copyable(row.cigar),
      h("p.muted", "This is its CIGAR. To read the letters, run the job again with “Keep letters”."),
    ],
  ];
  await dialog(`${row.query} on ${row.target}`, content, { wide: true });
}

function readable(row, runs, letters) {
  const isReversed = row.strand === "-";
  // `compare` keeps its letters with their gaps. `align` keeps the whole query, and the others its aligned span.
  const [queryLetters, targetLetters] = [letters.query, letters.target].map((side) => side.replaceAll("-", ""));
  const isWhole = queryLetters.length === row.query_length;
  const skipped = isWhole ? (isReversed ? row.query_length - row.query_end : row.query_start) : 0;
  const operations = runs.map(([length, operation]) => operation.repeat(length)).join("");
  const query = new Side(
    "Query",
    gapped(queryLetters.slice(skipped), runs, "D"),
    isReversed ? row.query_end : row.query_start + 1,
    isReversed ? -1 : 1,
  );
  const target = new Side("Target", gapped(targetLetters, runs, "I"), row.target_start + 1, 1);
  const digits = String(Math.max(row.query_end, row.target_end)).length;
  const width = innerWidth < 560 ? 20 : innerWidth < 900 ? 50 : 80;

  const text = h("pre.alignment", { tabindex: 0 });
  const more = button("Show more", addBlocks);
  let column = 0;
  function addBlocks() {
    for (let blocks = 0; blocks < BLOCKS_AT_ONCE && column < operations.length; blocks++, column += width) {
      const part = operations.slice(column, column + width);
      const marks = h("span.muted", " ".repeat(8 + digits), part.replace(/[^=]/g, " ").replaceAll("=", "|"), "\n");
      text.append(h("div", query.line(column, part, digits), marks, target.line(column, part, digits)));
    }
    more.hidden = column >= operations.length;
  }
  addBlocks();
  return [text, more, h("p.help", "Positions here count from 1 and include the end. Those in the table count from 0.")];
}

/** The letters, with dashes in the runs where only the other side has any. */
function gapped(letters, runs, gap) {
  let used = 0;
  return runs
    .map(([length, operation]) => (operation === gap ? "-".repeat(length) : letters.slice(used, used += length)))
    .join("");
}

/** The query's or the target's lines, in order. */
class Side {
  constructor(name, letters, position, step) {
    Object.assign(this, { name, letters, position, step });
  }

  line(column, operations, digits) {
    const letters = this.letters.slice(column, column + operations.length);
    const [first, used] = [this.position, letters.replaceAll("-", "").length];
    this.position += this.step * used;
    const pieces = Array.from(operations.matchAll(/=+|X+|[ID]+/g), ({ 0: run, index }) => {
      const piece = letters.slice(index, index + run.length);
      return run[0] === "=" ? piece : h(run[0] === "X" ? "mark" : "mark.gap", piece);
    });
    const [from, to] = used ? [first, this.position - this.step] : ["", ""];
    return [
      h("span.muted", this.name.padEnd(7), String(from).padStart(digits), " "),
      pieces,
      h("span.muted", ` ${to}\n`),
    ];
  }
}
