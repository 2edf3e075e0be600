// Uploads by tus 1.0, in pieces. One outlives a lost connection or an ended session, and goes on after a reload if its
// file is added again.

import { Problem, request, scope } from "./api.js";
import { sleep } from "./live.js";
import { pieces } from "./pieces.js";
import { session } from "./session.js";

export const TUS = { "Tus-Resumable": "1.0.0" };
const AT_ONCE = 3; // a browser opens six connections to a host, and the page needs some
const RETRY_SECONDS = 1;
const SAMPLE_BYTES = 2 ** 16;

/** Those under way or in line, from any page. */
export const uploads = new Set();

const sending = new Set();

addEventListener("beforeunload", (event) => uploads.size && event.preventDefault());
addEventListener("left", () => uploads.clear()); // they cannot go on, so there is nothing to ask

/**
 * Fires `change` as `state` and `sent` move. `done` never rejects: it leaves an `id` or an `error`.
 * A file that is sent `once` is remembered even when it is whole, so that adding it again finds it there.
 */
export class Upload extends EventTarget {
  state = "waiting";
  sent = 0;
  #once;
  #location;
  #memo;
  #cancelled = new AbortController();

  constructor(file, { once = false } = {}) {
    super();
    Object.assign(this, { name: file.name, size: file.size, blob: file });
    this.#once = once;
    uploads.add(this);
    this.done = this.#run();
  }

  /** What the server calls it, from its start. */
  get draftId() {
    return this.#location?.split("/").pop();
  }

  /** What has been sent of an unfinished file is kept, for another try, until this is called. */
  async cancel() {
    this.#cancelled.abort(new Error("its upload was cancelled"));
    await this.done;
    if (this.id || this.#once || !this.#location) return;
    localStorage.removeItem(this.#memo);
    await request("DELETE", this.#location, { headers: TUS }).catch(() => {}); // it expires in any case
  }

  async #run() {
    while (sending.size >= AT_ONCE) await Promise.race([...sending].map((other) => other.done));
    sending.add(this);
    try {
      while (!(await this.#attempt())) await sleep(RETRY_SECONDS);
      this.#change({ state: "stored", id: this.draftId });
      if (!this.#once) localStorage.removeItem(this.#memo);
    } catch (error) {
      this.#change({ state: "failed", error });
    } finally {
      sending.delete(this);
      uploads.delete(this);
    }
  }

  /** False if it is worth another. */
  async #attempt() {
    try {
      this.#cancelled.signal.throwIfAborted();
      if (!session.key) return false;
      await this.#recall();
      let offset = await this.#offset();
      this.#change({ state: "sending", sent: offset });
      while (offset < this.size) offset = await this.#sendPiece(offset);
      return true;
    } catch (error) {
      if (!error.passing && ![401, 408, 409].includes(error.status)) throw error;
      this.#change({ state: "interrupted" });
      return false;
    }
  }

  /** The file is read on every attempt, since to a request one that has gone looks like a lost connection. */
  async #recall() {
    const memo = await fingerprint(this.blob);
    const isTaken = [...sending].some((other) => other.#memo === memo); // by this upload, or for another role
    if (!isTaken) this.#location = localStorage.getItem(memo);
    this.#memo = memo;
  }

  async #offset() {
    return (await this.#resume()) ?? (await this.#create());
  }

  async #resume() {
    if (!this.#location) return null;
    try {
      return Number((await request("HEAD", this.#location, { headers: TUS })).headers.get("Upload-Offset"));
    } catch (error) {
      if (error.status === 404) return null;
      throw error;
    }
  }

  async #create() {
    const name = btoa(String.fromCharCode(...new TextEncoder().encode(this.name)));
    const headers = { ...TUS, "Upload-Length": this.size, "Upload-Metadata": `filename ${name}` };
    this.#location = (await request("POST", "/v1/uploads", { headers })).headers.get("Location");
    localStorage.setItem(this.#memo, this.#location);
    return 0;
  }

  /** Gives the offset that the server is then at. */
  async #sendPiece(offset) {
    const [piece, start] = [this.blob.slice(offset, offset + pieces.size), performance.now()];
    try {
      const reached = await this.#patch(offset, piece);
      pieces.arrived(piece.size, (performance.now() - start) / 1000);
      return reached;
    } catch (error) {
      if (error.status === 413 && pieces.refused(piece.size)) return this.#offset();
      if (error.status === 0) pieces.broke(); // some proxies refuse by hanging up
      throw error;
    }
  }

  /** By XMLHttpRequest, since fetch tells nothing of an upload's progress. */
  #patch(offset, piece) {
    const { signal } = this.#cancelled;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const xhr = new XMLHttpRequest();
      xhr.open("PATCH", this.#location);
      const type = "application/offset+octet-stream";
      const headers = { ...scope.headers, ...TUS, "Upload-Offset": offset, "Content-Type": type };
      for (const header of Object.entries(headers)) xhr.setRequestHeader(...header);
      xhr.upload.onprogress = ({ loaded }) => this.#change({ sent: offset + loaded });
      xhr.onloadend = () =>
        xhr.status === 204
          ? resolve(Number(xhr.getResponseHeader("Upload-Offset")))
          : reject(signal.reason ?? new Problem(xhr.status, xhr.response));
      signal.onabort = () => xhr.abort();
      xhr.send(piece);
    });
  }

  #change(changes) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }
}

/** Files from one archive may share their name, size and date, so their first bytes count too. */
async function fingerprint(file) {
  try {
    const sample = new Uint8Array(await file.slice(0, SAMPLE_BYTES).arrayBuffer());
    const checksum = sample.reduce((sum, byte) => (Math.imul(sum, 31) + byte) | 0, 0);
    return `upload ${scope.project} ${checksum} ${file.size} ${file.lastModified} ${file.name}`;
  } catch {
    throw new Error("it cannot be read: it is a folder, or has changed or moved");
  }
}
