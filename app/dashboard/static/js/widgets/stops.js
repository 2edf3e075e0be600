// Groups of controls that take one Tab stop each. The arrow keys move within them.

import { fill, h } from "../core/dom.js";

const controlsIn = (element) => [...element.querySelectorAll("a, button:enabled, [type=checkbox]")];

export function oneStop(group) {
  let place = 0;
  function mark() {
    const controls = controlsIn(group);
    if (controls.includes(document.activeElement)) place = controls.indexOf(document.activeElement);
    controls.forEach((each, at) => (each.tabIndex = at === Math.min(place, controls.length - 1) ? 0 : -1));
  }
  group.addEventListener("focusin", mark);
  group.addEventListener("keydown", (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(group, event);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
  new MutationObserver(mark).observe(group, { childList: true, subtree: true, attributeFilter: ["disabled"] });
  mark();
  return group;
}

export const toolbar = (selector, name, ...content) =>
  oneStop(h(selector, { role: "toolbar", "aria-label": name }, content));

/** As `fill`, but the focus stays in its place. */
export function refill(group, ...content) {
  const place = controlsIn(group).indexOf(document.activeElement);
  const controls = controlsIn(fill(group, content));
  if (place >= 0) (controls[place] ?? controls.at(-1))?.focus({ preventScroll: true });
}

/** In a table, up and down go from row to row. */
function neighbour(group, { target, key }) {
  const row = target.closest("tr");
  const line = controlsIn(row ?? group);
  const at = line.indexOf(target);
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[key];
  if (at < 0) return;
  if (!row || !["ArrowUp", "ArrowDown"].includes(key)) return line[{ Home: 0, End: line.length - 1 }[key] ?? at + step];
  const rows = [...group.querySelectorAll("tr")].filter((each) => controlsIn(each).length);
  const other = rows[rows.indexOf(row) + step];
  return other && (controlsIn(other)[at] ?? controlsIn(other)[0]);
}
