// One alignment, letter by letter, from its CIGAR and the job's `letters` table.

import { remember } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, percent } from "../core/text.js";
import { button, copyable } from "../widgets/basics.js";
import { dialog, reporting } from "../widgets/dialog.js";

const BLOCKS_AT_ONCE = 200;
const CODON = 3;

/** Returns `view(row)`, for a numbered row of the main table. The one that the address names opens at once. */
export function alignmentViewer(page, job, table) {
  const rowAt = async (name, offset, columns) =>
    (await get(`/v1/jobs/${job.id}/result`, { table: name, format: "json", offset, limit: 1, columns }, page.signal))[
      0
    ];
  // Jobs that are older than the summary's `matrix` have it as a parameter.
  const scoring = { ...job.params, ...job.summary };
  let isOpen = false;

  async function show(row) {
    const [letters, matrix] = await Promise.all([
      job.params.keep_letters && rowAt("letters", row.row),
      scoring.matrix && get(`/v1/matrices/${scoring.matrix}`, {}, page.signal),
    ]);
    remember({ alignment: row.row });
    await dialog(`${row.query} on ${row.target}`, describe(row, letters, matrix, scoring), { wide: true });
    if (!page.signal.aborted) remember({ alignment: null });
  }

  async function view(row) {
    if (isOpen) return;
    isOpen = true;
    await reporting(() => show(row))();
    isOpen = false;
  }

  if (/^\d+$/.test(page.query.alignment)) {
    reporting(async () => {
      const row = await rowAt(table.name, page.query.alignment, "*,row");
      if (row?.cigar) view(row);
    })();
  }
  return view;
}

function describe(row, letters, matrix, scoring) {
  const runs = Array.from(row.cigar.matchAll(/(\d+)(\D)/g), ([, length, operation]) => [Number(length), operation]);
  const columns = (operations) =>
    runs.reduce((sum, [length, operation]) => sum + (operations.includes(operation) ? length : 0), 0);
  const pair = letters && new Pair(row, runs, letters, matrix?.scores);
  const figures = {
    Score: number(row.score),
    Bits: (row.bits ?? bitsOf(row.score, matrix, scoring))?.toFixed(1),
    "E-value": row.evalue === 0 ? "0" : row.evalue?.toPrecision(2),
    Identity: percent(row.identity),
    Positives: pair && matrix && `${number(pair.positives)} (${percent(pair.positives / columns("=XID"))})`,
    Columns: number(columns("=XID")),
    Mismatches: number(columns("X")),
    "Gap letters": number(columns("ID")),
    Strand: row.strand,
    Frame: row.frame,
  };
  const lacking = matrix ? "To read the letters and count positives" : "To read the letters";
  return [
    row.description && h("p.muted", row.description),
    h("dl.figures", Object.entries(figures).map(([name, value]) => value && h("div", h("dt", name), h("dd", value)))),
    pair ? readable(pair) : [
      copyable(row.cigar),
      h("p.muted", `This is its CIGAR. ${lacking}, run the job again with “Keep letters”.`),
    ],
  ].filter(Boolean);
}

/** Only a local score has any. */
function bitsOf(score, matrix, { mode, gap_open: open, gap_extend: extend }) {
  const scale = mode === "local" && matrix?.bits.find((each) => each.gap_open === open && each.gap_extend === extend);
  return scale ? scale.per_score * score + scale.offset : undefined;
}

function readable(pair) {
  const width = innerWidth < 560 ? 20 : innerWidth < 900 ? 50 : 80;
  const text = h("pre.alignment", { tabindex: 0 });
  const more = button("Show more", addBlocks);
  let column = 0;
  function addBlocks() {
    for (let blocks = 0; blocks < BLOCKS_AT_ONCE && column < pair.operations.length; blocks++, column += width) {
      text.append(pair.block(column, column + width));
    }
    more.hidden = column >= pair.operations.length;
  }
  addBlocks();
  const notes = [
    pair.scores && "+ marks different letters that score above 0.",
    pair.isTranslated && "The DNA is shown translated, with its positions in bases.",
    "Positions here count from 1 and include the end. Those in the table count from 0.",
  ];
  return [text, more, h("p.help", notes.filter(Boolean).join(" "))];
}

/** The two sides of an alignment, column by column. */
class Pair {
  constructor(row, runs, letters, scores) {
    this.operations = runs.map(([length, operation]) => operation.repeat(length)).join("");
    this.scores = scores;
    this.digits = String(Math.max(row.query_end, row.target_end)).length;
    // The letters may have their gaps already, and the query's may be all of it.
    const [query, target] = [letters.query, letters.target].map((side) => side.replaceAll("-", ""));
    const isMinus = row.strand === "-";
    const skipped = query.length === row.query_length
      ? (isMinus ? row.query_length - row.query_end : row.query_start)
      : 0;
    this.query = new Side("Query", gapped(query.slice(skipped), runs, "D"), row.query_start, row.query_end);
    this.target = new Side("Target", gapped(target, runs, "I"), row.target_start, row.target_end);
    this.isTranslated = this.query.step === CODON || this.target.step === CODON;
    if (isMinus) (this.target.step === CODON ? this.target : this.query).reverse();
  }

  get positives() {
    return [...this.operations].filter((_, column) => this.#isPositive(column)).length;
  }

  /** Blocks must be asked for in order. */
  block(start, end) {
    const operations = this.operations.slice(start, end).replace(
      /X/g,
      (_, at) => this.#isPositive(start + at) ? "+" : "X",
    );
    const between = operations.replace(/[XID]/g, " ").replaceAll("=", "|");
    return h(
      "div",
      this.query.line(start, operations, this.digits),
      h("span.muted", " ".repeat(8 + this.digits), between, "\n"),
      this.target.line(start, operations, this.digits),
    );
  }

  #isPositive(column) {
    if (!this.scores || "ID".includes(this.operations[column])) return false;
    const [a, b] = [this.query, this.target].map(({ letters }) =>
      letters[column] in this.scores ? letters[column] : "X"
    );
    return this.operations[column] === "=" || this.scores[a][b] > 0;
  }
}

/** The letters, with dashes in the runs where only the other side has any. */
function gapped(letters, runs, gap) {
  let used = 0;
  return runs
    .map(([length, operation]) => (operation === gap ? "-".repeat(length) : letters.slice(used, used += length)))
    .join("");
}

const countLetters = (text) => text.replaceAll("-", "").length;

const LOOKS = { X: "mark", "+": "mark.positive", I: "mark.gap", D: "mark.gap" };

/** The query's or the target's lines, in order. Each letter takes a `step` of positions. */
class Side {
  constructor(name, letters, start, end) {
    const step = end > start && end - start === CODON * countLetters(letters) ? CODON : 1;
    Object.assign(this, { name, letters, end, step, position: start + 1, direction: 1 });
  }

  reverse() {
    [this.position, this.direction] = [this.end, -1];
  }

  line(column, operations, digits) {
    const letters = this.letters.slice(column, column + operations.length);
    const [first, used] = [this.position, countLetters(letters)];
    this.position += this.direction * this.step * used;
    const pieces = Array.from(operations.matchAll(/=+|X+|\++|[ID]+/g), ({ 0: run, index }) => {
      const piece = letters.slice(index, index + run.length);
      return run[0] === "=" ? piece : h(LOOKS[run[0]], piece);
    });
    const [from, to] = used ? [first, this.position - this.direction] : ["", ""];
    return [
      h("span.muted", this.name.padEnd(7), String(from).padStart(digits), " "),
      pieces,
      h("span.muted", ` ${to}\n`),
    ];
  }
}
