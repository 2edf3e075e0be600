// Zooming a plot: each move asks the server for another region.

import { h } from "../core/dom.js";
import { button, iconButton } from "../widgets/basics.js";

const LEAST_DRAG_PIXELS = 6;
const LEAST_SPAN = 20;

export class Zoom {
  #draw;
  #box;
  #spans;

  /** `draw("")` draws everything. */
  constructor(draw) {
    this.#draw = draw;
    const move = (symbol, name, x, y) => iconButton(symbol, name, () => this.#go([x, x + 1], [y, y + 1]));
    this.controls = [
      h("span.muted.spare", "Drag over the plot to zoom"),
      iconButton("plus", "Zoom in", () => this.#go([0.25, 0.75], [0.25, 0.75])),
      iconButton("minus", "Zoom out", () => this.#go([-0.5, 1.5], [-0.5, 1.5])),
      move("previous", "Move left", -0.5, 0),
      move("next", "Move right", 0.5, 0),
      move("up", "Move up", 0, 0.5),
      move("down", "Move down", 0, -0.5),
      button("Show all", () => draw(""), { look: "small" }),
    ];
  }

  /** The axes' left, top, right and bottom, as shares of the picture. */
  get box() {
    return this.#box;
  }

  /** Whether the plot with these headers zooms. */
  read(headers) {
    this.#box = headers.get("X-Plot-Box")?.split(" ").map(Number);
    this.#spans = headers
      .get("X-Plot-Region")
      ?.split(" ")
      .map((span) => span.split("-").map(Number));
    return Boolean(this.#box);
  }

  /** An element to lay over the picture, on which the user drags a rectangle. */
  surface() {
    const [selection, surface] = [h("div", { hidden: true }), h("div.zoom")];
    let start, hasMoved;
    const point = ({ clientX, clientY }) => {
      const { left, top, width, height } = surface.getBoundingClientRect();
      return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(1, Math.max(0, share)));
    };
    const dragged = (event) =>
      point(event).map((share, axis) => [Math.min(share, start[axis]), Math.max(share, start[axis])]);

    surface.onpointerdown = (event) => {
      if (event.button) return;
      [start, hasMoved] = [point(event), false];
      surface.setPointerCapture(event.pointerId);
    };
    surface.onpointermove = (event) => {
      if (!start) return;
      const [[left, right], [top, bottom]] = dragged(event);
      place(selection, [left, top, right, bottom]).hidden = false;
      hasMoved ||= Math.max(selection.offsetWidth, selection.offsetHeight) >= LEAST_DRAG_PIXELS;
    };
    // A drag ends in a click, which is not meant for the line under it.
    surface.onclick = (event) => {
      if (hasMoved) event.stopPropagation();
    };
    surface.onpointerup = (event) => {
      if (!start || Math.min(selection.offsetWidth, selection.offsetHeight) < LEAST_DRAG_PIXELS) return;
      const [across, [top, bottom]] = dragged(event);
      this.#go(across, [1 - bottom, 1 - top]);
    };
    surface.onlostpointercapture = () => {
      start = null;
      selection.hidden = true;
    };
    surface.append(selection);
    return place(surface, this.#box);
  }

  /** Each side is a pair of shares of what that axis shows now. The server keeps a span within the axis. */
  #go(...sides) {
    const spans = this.#spans.map(([start, end], axis) => {
      const [from, to] = sides[axis].map((share) => Math.round(start + share * (end - start)));
      return `${Math.max(0, from)}-${Math.max(0, from) + Math.max(LEAST_SPAN, to - from)}`;
    });
    this.#draw(spans.join(" "));
  }
}

function place(element, [left, top, right, bottom]) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  return element;
}
