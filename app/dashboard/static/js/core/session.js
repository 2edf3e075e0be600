// Who is signed in, and what the server offers them.

import { get, post, remove } from "./api.js";

export const session = {
  key: null,
  kinds: new Map(),

  get mayChange() {
    return this.key.role !== "read";
  },
};

/** With `{ link }` or `{ key }`, or with neither to go on under the cookie. */
export async function signIn(proof) {
  session.key = await (proof ? post("/v1/session", proof) : get("/v1/session"));
  const { items } = await get("/v1/kinds");
  session.kinds = new Map(items.map((kind) => [kind.name, kind]));
}

export async function signOut() {
  await remove("/v1/session");
  dispatchEvent(new Event("signedout"));
}
