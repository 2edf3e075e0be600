// Uploads that were begun and have not ended, and that take up space meanwhile.

import { get, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { session } from "../core/session.js";
import { ago, bytes, count, moment } from "../core/text.js";
import { TUS, uploads } from "../core/upload.js";
import { button, card, iconButton, table, toolsColumn } from "../widgets/basics.js";
import { confirmLoss, reporting } from "../widgets/dialog.js";
import { patchRows } from "../widgets/list.js";

const REFRESH_SECONDS = 5;
const QUIET_MILLISECONDS = 60_000;

const isQuiet = (upload) => Date.now() - new Date(upload.updated_at) > QUIET_MILLISECONDS;

export async function unfinishedUploads(page) {
  const element = h("div");
  let listed;

  const discard = (choose) =>
    reporting(async () => {
      const chosen = choose();
      const what = chosen.length > 1 ? count(chosen.length, "upload") : `the upload of ${chosen[0].name}`;
      const loss = `This frees ${
        bytes(chosen.reduce((sum, { offset }) => sum + offset, 0))
      }, which would have to be sent again.`;
      if (!(await confirmLoss(`Discard ${what}?`, loss, "Discard"))) return;
      for (const { id } of chosen) {
        await request("DELETE", `/v1/uploads/${id}`, { headers: TUS }).catch((error) =>
          error.status === 404 || Promise.reject(error)
        );
      }
      await refresh();
    });

  const columns = () => [
    { name: "File", look: "lead", cell: ({ name }) => h("strong.clipped", name) },
    { name: "Arrived", look: "number", cell: ({ offset, length }) => `${bytes(offset)} of ${bytes(length)}` },
    { name: "Last added to", look: "muted spare", cell: (upload) => ago(upload.updated_at) },
    { name: "Kept until", look: "muted spare", cell: (upload) => moment(upload.expires_at) },
    toolsColumn(({ id, name }) =>
      session.mayChange &&
      iconButton("delete", `Discard ${name}`, discard(() => listed.filter((each) => each.id === id)))
    ),
  ];

  async function refresh() {
    const { items } = await get("/v1/uploads", { limit: 1000 }, page.signal);
    const own = new Set([...uploads].map(({ draftId }) => draftId));
    listed = items.filter(({ id }) => !own.has(id));
    const all = session.mayChange && listed.filter(isQuiet).length > 1 &&
      button("Discard all that have stopped", discard(() => listed.filter(isQuiet)), { look: "small" });
    const about = h(
      "p.about.muted",
      "Add the same file again, in the browser or program that began it, and it goes on.",
    );
    patchRows(element, listed.length > 0 && card("Unfinished uploads", all, about, table(columns(), listed)));
    return REFRESH_SECONDS;
  }

  keepFresh(page, refresh, await refresh());
  return element;
}
