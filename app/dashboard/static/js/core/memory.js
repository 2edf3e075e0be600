// What this tab remembers over a reload or an ended session. Each project has its own, which signing out wipes.

import { scope } from "./api.js";

const prefix = () => `${scope.project} `;

export const recall = (slot) => JSON.parse(sessionStorage.getItem(prefix() + slot));

export const forget = (slot) => sessionStorage.removeItem(prefix() + slot);

export function keep(slot, value) {
  try {
    sessionStorage.setItem(prefix() + slot, JSON.stringify(value));
  } catch {
    forget(slot); // it is too large, and an older value would pass for it
  }
}

/** Those that start so. */
export const slots = (start = "") =>
  Object.keys(sessionStorage).filter((key) => key.startsWith(prefix() + start)).map((key) =>
    key.slice(prefix().length)
  );
