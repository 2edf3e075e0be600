// Who is signed in, and what the server offers them. A page belongs to one project until it is loaded anew.

import { get, post, remove, request, scope } from "./api.js";
import { forget, slots } from "./memory.js";

export const session = {
  key: null,
  kinds: new Map(),

  get mayChange() {
    return this.key.role !== "read";
  },

  get isAdmin() {
    return this.key.role === "admin";
  },

  /** An admin of the first project looks after what all projects share. */
  get isOperator() {
    return this.isAdmin && this.key.project === "default";
  },
};

/** Tabs share the cookie, so each tells the others when it changes that. */
export const tabs = new BroadcastChannel("session");
tabs.addEventListener("message", () => session.key && get("/v1/session").catch(() => {}));

/** The key that the cookie now stands for, of whatever project. */
export const cookieKey = async () => (await request("GET", "/v1/session", { anyProject: true })).json();

/** With `{ link }` or `{ key }`, or with neither to go on under the cookie. */
export async function signIn(proof) {
  const key = await (proof ? post("/v1/session", proof) : cookieKey());
  if (proof) tabs.postMessage("in");
  scope.project ??= key.project;
  if (scope.project !== key.project) {
    location.reload(); // so that no form, upload or list of the last project is left
    await new Promise(() => {});
  }
  const { items } = await get("/v1/kinds");
  Object.assign(session, { key, kinds: new Map(items.map((kind) => [kind.name, kind])) });
}

export async function signOut() {
  await remove("/v1/session").catch((error) => error.status === 401 || Promise.reject(error));
  tabs.postMessage("out");
  session.key = null;
  slots().forEach(forget);
  dispatchEvent(new Event("left"));
  location.reload();
}
