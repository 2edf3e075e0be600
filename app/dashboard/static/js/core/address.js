// A page and its state live in the address, as `#/jobs/ID?row=51`, so that any view can be reloaded or shared.

import { url } from "./api.js";

/** A name that repeats in the query gives a list. */
export function address() {
  const { pathname, searchParams } = new URL(`http://dashboard/${location.hash.replace(/^#\/?/, "")}`);
  const valueOf = (name, all = searchParams.getAll(name)) => (all.length > 1 ? all : all[0]);
  const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, valueOf(name)]));
  return { path: pathname.split("/").filter(Boolean), query };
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
