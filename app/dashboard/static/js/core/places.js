// Where the user was on each page: its address, with the filters and the page of a list, and how far down.

import { link } from "./address.js";
import { keep, recall } from "./memory.js";

const slot = (hash) => `place ${hash.split("?")[0]}`;
const whole = (hash) => (hash.length > 2 ? hash : link("/jobs"));

history.scrollRestoration = "manual"; // the browser would try before the content is there

export const leavePlace = (hash) => keep(slot(whole(hash)), { hash: whole(hash), scroll: scrollY });

export function returnToPlace() {
  const hash = whole(location.hash);
  const place = recall(slot(hash));
  scrollTo(0, place?.hash === hash ? place.scroll : 0);
}

/** To a page as it was left. */
export const linkBack = (path) => recall(slot(link(path)))?.hash ?? link(path);
