// Calls to the HTTP API. The session's cookie signs them.

/** A failed request; status 0 if there was no answer. It is `passing` if the same request may well work in a moment. */
export class Problem extends Error {
  constructor(status, body) {
    super(status ? `the server answered ${status}` : "the server cannot be reached");
    this.status = status;
    try {
      ({ detail: this.message, errors: this.errors } = JSON.parse(body));
      this.passing = status === 503;
    } catch {
      this.passing = status === 0 || status >= 500; // from a proxy, or from a server that is stopping
    }
  }
}

/** Entries with no value are left out, and a list repeats its name. */
export function url(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const given = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
  return given.size ? `${path}?${given}` : path;
}

/** The page's project. The server refuses its requests if another tab has since signed in to a different one. */
export const scope = {
  project: null,

  get headers() {
    return this.project ? { "Seqwarp-Project": this.project } : {};
  },
};

export async function request(method, path, { json, body, headers, signal, anyProject } = {}) {
  const response = await fetch(path, {
    method,
    signal,
    headers: { ...(!anyProject && scope.headers), ...headers, ...(json && { "Content-Type": "application/json" }) },
    body: body ?? JSON.stringify(json),
  }).catch(() => {
    signal?.throwIfAborted();
    throw new Problem(0);
  });
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  if (!response.ok) throw new Problem(response.status, await response.text());
  return response;
}

export const get = async (path, query, signal) => (await request("GET", url(path, query), { signal })).json();

export const post = async (path, json, headers) => (await request("POST", path, { json, headers })).json();

/** A header under which a request that is sent again, after a lost answer, does nothing more. */
export const idempotencyKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new BigUint64Array(2)).join("-") });

export const remove = (path) => request("DELETE", path);
