// Calls to the HTTP API. The session's cookie signs them.

/** An error that the API explained, or status 0 if it gave no answer. */
export class Problem extends Error {
  constructor({ status, detail, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors });
  }

  static of(status, body) {
    try {
      return new Problem({ ...JSON.parse(body), status });
    } catch {
      return new Problem({ status, detail: status ? `the server answered ${status}` : "the server cannot be reached" });
    }
  }

  /** Whether the same request may well work in a moment. */
  get passing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** Entries with no value are left out. */
export function url(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));
  return given.size ? `${path}?${given}` : path;
}

export async function request(method, path, { json, headers, signal } = {}) {
  const response = await fetch(path, {
    method,
    signal,
    headers: { ...headers, ...(json && { "Content-Type": "application/json" }) },
    body: JSON.stringify(json),
  }).catch(() => {
    signal?.throwIfAborted();
    throw Problem.of(0, "");
  });
  if (response.status === 401 && path !== "/v1/session") dispatchEvent(new Event("signedout"));
  if (!response.ok) throw Problem.of(response.status, await response.text());
  return response;
}

export const get = async (path, query, signal) => (await request("GET", url(path, query), { signal })).json();

export const post = async (path, json, headers) => (await request("POST", path, { json, headers })).json();

export const remove = (path) => request("DELETE", path);
