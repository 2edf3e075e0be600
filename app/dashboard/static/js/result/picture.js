// The picture that the server draws, at the page's width and in its theme.

import { remember } from "../core/address.js";
import { request, url } from "../core/api.js";
import { fill, h, settle } from "../core/dom.js";
import { latest } from "../core/live.js";
import { theme } from "../core/theme.js";
import { button, card, failure } from "../widgets/basics.js";
import { downloadLinks } from "./downloads.js";
import { Zoom } from "./zoom.js";

const [MIN_WIDTH, MAX_WIDTH, WIDTH_STEP] = [320, 2400, 40];
const RESIZE_MILLISECONDS = 250;

/** `show(region)` draws a part of the result, and scrolls to it. */
export function pictureCard(page, path, plot) {
  const figure = h("figure.picture", { "aria-busy": "true" });
  const [controls, links] = [h("div.actions.zoom-controls"), h("div.actions")];
  const zoom = new Zoom((part) => draw(part));
  const typed = regionInput(plot, (part) => draw(part));
  let { region } = page.query;
  let width;

  async function load(signal, part = region) {
    region = part || undefined;
    remember({ region });
    typed.value = region ?? "";
    figure.ariaBusy = true;
    fill(
      links,
      downloadLinks(["svg", "png"], (format) => url(path, { format, region }), "download"),
    );
    // Fetched first for its headers or its error. The image then comes from the browser's cache.
    const src = url(path, { theme: theme(), width, region });
    const response = await request("GET", src, { signal });
    await response.blob();
    const image = h("img", { src, alt: plot.description, draggable: "false" });
    await image.decode();
    signal.throwIfAborted();
    const canZoom = zoom.read(response.headers);
    if (!canZoom) controls.replaceChildren();
    else if (!controls.hasChildNodes()) fill(controls, zoom.controls);
    settle(figure, image, canZoom && zoom.surface());
  }

  const draw = latest(page.signal, load, (error) => {
    if (!error.passing) remember({ region: region = undefined });
    const wayOut = button(error.passing ? "Try again" : "Start over", () => draw());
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

  const element = card(plot.description, [plot.region && typed, links], controls, figure);
  return { element, show };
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
    if (fitting === width) return;
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || resized(fitting), width ? RESIZE_MILLISECONDS : 0);
    width = fitting;
  });
  observer.observe(element);
}
