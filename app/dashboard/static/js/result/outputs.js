// The files that a job gave back: to download, or to pass on.

import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { session } from "../core/session.js";
import { bytes } from "../core/text.js";
import { card, linkButton } from "../widgets/basics.js";
import { icon } from "../widgets/icons.js";
import { JOB } from "../widgets/work.js";

const MOST_CHECKED = 16;

export function contentLink({ id, name }) {
  const looks = { symbol: "download", look: "quiet square", title: "Download", "aria-label": `Download ${name}` };
  return linkButton(null, `/v1/files/${id}/content`, { ...looks, download: true });
}

export const passOnButton = (type, work) =>
  session.mayChange &&
  linkButton(`Use in a new ${type.noun}`, link(type.form, { after: work.id }), { symbol: "next", look: "small" });

export function outputsCard(job, kind) {
  function item(file, place) {
    const name = () => [icon("file"), h("span.name", { title: `SHA-256 ${file.sha256}` }, file.name)];
    const line = h("li", name(), h("span.state", bytes(file.size)), contentLink(file));
    // A file may be deleted, or expire, before its job.
    const gone = (error) => error.status === 404 && fill(line, name(), h("span.state", "Deleted"));
    if (place < MOST_CHECKED) get(`/v1/files/${file.id}`).catch(gone);
    return line;
  }
  const list = h("ul.files", job.outputs.map(item));
  return card("Files", passOnButton(JOB, job), h("div.fields", h("div.field", list, h("p.help", kind.outputs))));
}
