// The parts of a picture that stand for rows. Each names a table and filters, so nothing here knows a kind.

import { h } from "../core/dom.js";

const SVG = "http://www.w3.org/2000/svg";
const REACH_PIXELS = { mouse: 6, touch: 16 };
const WHOLE = { label: "", filter: [] };

export class Marks {
  #marks = [];
  #bounds;
  #chosen = {};
  #outlines = document.createElementNS(SVG, "svg");
  #tip = h("div.tip", { hidden: true });

  /** `pick({ table, filter })` follows a click on a mark of the `figure`. */
  constructor(figure, pick) {
    this.#outlines.setAttribute("viewBox", "0 0 1 1");
    this.#outlines.setAttribute("preserveAspectRatio", "none");
    this.#outlines.setAttribute("aria-hidden", "true");
    this.#outlines.classList.add("marks");
    this.elements = [this.#outlines, this.#tip];
    const hover = (event) => {
      const mark = event && !event.buttons && this.#under(event);
      figure.classList.toggle("pointing", Boolean(mark));
      this.#outline(mark);
      this.#tell(mark?.label, event);
    };
    figure.addEventListener("pointermove", (event) => event.pointerType === "touch" || hover(event));
    figure.addEventListener("pointerleave", () => hover());
    figure.addEventListener("click", (event) => {
      const mark = this.#under(event);
      if (mark) pick(mark);
    });
  }

  /** Those of a new picture. Lines run on past the `bounds` of one that zooms. */
  set(marks, bounds = [0, 0, 1, 1]) {
    const [left, top, right, bottom] = bounds;
    [this.#marks, this.#bounds] = [marks, bounds];
    this.#outlines.style.clipPath = `inset(${[top, 1 - right, 1 - bottom, left].map((s) => `${100 * s}%`).join(" ")})`;
    this.#tip.hidden = true;
    this.choose(this.#chosen.table, this.#chosen.filter);
  }

  /** Outline whatever stands for just the rows that the table shows. */
  choose(table, filter = []) {
    const asked = new Set(filter);
    const isAsked = (part) => part.filter.every((each) => asked.has(each));
    const marks = this.#marks
      .filter((mark) => mark.table === table && isAsked(mark))
      .flatMap((mark) =>
        places(mark.across, isAsked).flatMap((x) => places(mark.down, isAsked).map((y) => cell(mark, x, y)))
      )
      .filter((mark) => mark.filter.length === asked.size);
    this.#chosen = { table, filter, marks };
    this.#outline();
  }

  #outline(hovered) {
    const chosen = this.#chosen.marks?.map((mark) => outline(mark, "chosen")) ?? [];
    this.#outlines.replaceChildren(...chosen, ...(hovered ? [outline(hovered, "hovered")] : []));
  }

  #tell(text, event) {
    this.#tip.hidden = !text;
    if (!text) return;
    const { left, top, width } = this.#outlines.getBoundingClientRect();
    this.#tip.textContent = text;
    const x = Math.max(0, Math.min(event.clientX - left + 12, width - this.#tip.offsetWidth));
    this.#tip.style.translate = `${x}px ${event.clientY - top - this.#tip.offsetHeight - 10}px`;
  }

  /** The nearest line, or else the topmost box. */
  #under({ clientX, clientY, pointerType }) {
    const { left, top, width, height } = this.#outlines.getBoundingClientRect();
    const [x, y] = [(clientX - left) / width, (clientY - top) / height];
    if (!this.#bounds || !shareOf([this.#bounds.slice(0, 2), this.#bounds.slice(2)], x, y)) return null;
    let [nearest, reach] = [null, REACH_PIXELS[pointerType] ?? REACH_PIXELS.mouse];
    for (const line of this.#marks.filter(({ shape }) => shape === "line")) {
      const distance = distanceTo(line.points.map((point) => [(point[0] - x) * width, (point[1] - y) * height]));
      if (distance <= reach) [nearest, reach] = [line, distance];
    }
    const box = this.#marks.findLast(({ shape, points }) => shape === "box" && shareOf(points, x, y));
    if (nearest || !box) return nearest;
    const [across, down] = shareOf(box.points, x, y);
    return cell(box, Math.floor(across * box.across.length), Math.floor(down * box.down.length));
  }
}

/** How far a point is from a box's first corner to its second, on each axis. Null if it is outside. */
function shareOf([from, to], ...point) {
  const shares = point.map((place, axis) => (place - from[axis]) / (to[axis] - from[axis]));
  return shares.every((share) => share >= 0 && share < 1) ? shares : null;
}

/** From the origin to the nearest piece of a line. */
function distanceTo(points) {
  return points.slice(1).reduce((least, [x1, y1], before) => {
    const [x0, y0] = points[before];
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = Math.max(0, Math.min(1, -(x0 * dx + y0 * dy) / (dx * dx + dy * dy) || 0));
    return Math.min(least, Math.hypot(x0 + along * dx, y0 + along * dy));
  }, Infinity);
}

const places = (bands, test) => (bands.length ? bands.flatMap((band, place) => (test(band) ? [place] : [])) : [0]);

/** A mark that has no bands is its own one cell. */
function cell(mark, x, y) {
  if (mark.shape === "line") return mark;
  const parts = [mark, mark.down[y] ?? WHOLE, mark.across[x] ?? WHOLE];
  const [from, to] = mark.points;
  const counts = [mark.across.length || 1, mark.down.length || 1];
  const corner = (step) => [x, y].map((at, axis) => from[axis] + (to[axis] - from[axis]) * (at + step) / counts[axis]);
  return {
    ...mark,
    points: [corner(0), corner(1)],
    label: parts.map(({ label }) => label).filter(Boolean).join(" · "),
    filter: [...new Set(parts.flatMap(({ filter }) => filter))],
  };
}

function outline({ shape, points }, look) {
  const path = document.createElementNS(SVG, "path");
  const [[x0, y0], [x1, y1]] = points;
  path.setAttribute("d", shape === "line" ? `M${points.join(" ")}` : `M${x0},${y0}H${x1}V${y1}H${x0}Z`);
  path.classList.add(shape, look);
  return path;
}
