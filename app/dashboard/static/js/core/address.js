// A page and its state live in the address, as `#/jobs/ID?row=51`, so that any view can be reloaded or shared.

import { url } from "./api.js";

export function address() {
  const { pathname, searchParams } = new URL(`http://dashboard/${location.hash.replace(/^#\/?/, "")}`);
  return { path: pathname.split("/").filter(Boolean), query: Object.fromEntries(searchParams) };
}

export const link = (path, query) => `#${url(path, query)}`;

export function go(path, query) {
  location.hash = link(path, query);
}

/** Note a change of state, without opening the page anew. */
export function remember(changes) {
  const { path, query } = address();
  history.replaceState(null, "", link(`/${path.join("/")}`, { ...query, ...changes }));
}
