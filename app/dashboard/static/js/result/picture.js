// The picture that the server draws, at the page's width and in its theme.

import { remember } from "../core/address.js";
import { request, url } from "../core/api.js";
import { fill, h, settle } from "../core/dom.js";
import { latest } from "../core/live.js";
import { theme } from "../core/theme.js";
import { button, card, failure } from "../widgets/basics.js";
import { toolbar } from "../widgets/stops.js";
import { downloadLinks } from "./downloads.js";
import { Marks } from "./marks.js";
import { Zoom } from "./zoom.js";

const [MIN_WIDTH, MAX_WIDTH, WIDTH_STEP] = [320, 2400, 40];
const RESIZE_MILLISECONDS = 250;

/**
 * `pick(mark)` follows a click on a mark, and `went(marks)` a region that was typed.
 * `show(region)` draws a part of the result, and scrolls to it, and `choose(table, filter)` outlines the marks of those rows.
 */
export function pictureCard(page, path, plot, { pick, went, tools }) {
  const figure = h("figure.picture", { "aria-busy": "true" });
  const [controls, links] = [toolbar("div.actions.zoom-controls", "Zoom"), h("div")];
  const [zoom, marks] = [new Zoom((part) => draw(part)), new Marks(figure, pick)];
  const hint = h("p.help.picture-hint");
  const typed = regionInput(plot, (part) => draw(part, went));
  let { region } = page.query;
  let width;

  async function load(signal, part = region, then = null) {
    region = part || undefined;
    remember({ region });
    typed.value = region ?? "";
    figure.ariaBusy = true;
    fill(
      links,
      downloadLinks(["svg", "png"], (format) => url(path, { format, region }), "download"),
    );
    // The marks come first, or else the error. The server keeps the image that it drew for them.
    const view = { theme: theme(), width, region };
    const response = await request("GET", url(path, { ...view, format: "json" }), { signal });
    const { marks: drawn } = await response.json();
    const image = h("img", { src: url(path, view), alt: plot.description, draggable: "false" });
    await image.decode();
    signal.throwIfAborted();
    const canZoom = zoom.read(response.headers);
    if (!canZoom) controls.replaceChildren();
    else if (!controls.hasChildNodes()) fill(controls, zoom.controls);
    marks.set(drawn, zoom.box);
    fill(
      hint,
      drawn.length > 0 && (canZoom ? "Click a line to read it." : "Click a part of the picture to see its rows."),
    );
    settle(figure, image, canZoom && zoom.surface(), marks.elements);
    if (region) then?.(drawn);
  }

  const draw = latest(page.signal, load, (error) => {
    if (!error.passing) remember({ region: region = undefined });
    const wayOut = button(error.passing ? "Try again" : "Start over", () => draw());
    fill(hint);
    settle(figure, failure(error, wayOut));
  });

  watchWidth(figure, page.signal, (fitting) => {
    width = fitting;
    draw();
  });
  addEventListener("themechange", () => draw(), { signal: page.signal });

  function show(part) {
    element.scrollIntoView({ behavior: "smooth", block: "nearest" });
    draw(part);
  }

  const element = card(plot.description, [plot.region && typed, tools, links], controls, figure, hint);
  return { element, show, choose: (table, filter) => marks.choose(table, filter) };
}

function regionInput({ region, row_region: template }, go) {
  const placeholder = `Go to ${template?.replace(/{(?:\w+_)?(\w+)}/g, "$1") ?? "a region"}`;
  return h("input.region", {
    type: "search",
    "aria-label": "Region",
    title: region?.replaceAll("`", ""),
    placeholder,
    size: placeholder.length,
    spellcheck: "false",
    onchange: ({ target }) => go(target.value.trim()),
  });
}

/** Call `resized` as soon as the element is laid out, and then whenever its width has settled on another step. */
function watchWidth(element, signal, resized) {
  let width, timer;
  const observer = new ResizeObserver(() => {
    const fitting = Math.min(MAX_WIDTH, Math.max(MIN_WIDTH, Math.round(element.clientWidth / WIDTH_STEP) * WIDTH_STEP));
    if (fitting === width || !element.clientWidth) return;
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || resized(fitting), width ? RESIZE_MILLISECONDS : 0);
    width = fitting;
  });
  observer.observe(element);
}
