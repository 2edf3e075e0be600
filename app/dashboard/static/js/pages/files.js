import { link } from "../core/address.js";
import { remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { ago, bytes, count } from "../core/text.js";
import { Upload, uploads } from "../core/upload.js";
import { dropZone } from "../form/drop-zone.js";
import { fileItem } from "../form/file-item.js";
import { contentLink } from "../result/outputs.js";
import { emblem, empty, iconButton, pageHead, toolsColumn } from "../widgets/basics.js";
import { confirmLoss, reporting } from "../widgets/dialog.js";
import { liveList } from "../widgets/list.js";

export async function filesPage(page) {
  const list = await liveList(page, {
    path: "/v1/files",
    whenEmpty: () => empty("file", "No files yet", "What you upload stays here, for any number of jobs."),
    columns: [
      { name: "File", look: "lead", cell: nameCell },
      { name: "Size", look: "number", cell: (file) => bytes(file.size) },
      { name: "Used by", cell: use },
      { name: "Added", look: "muted spare", cell: (file) => ago(file.created_at) },
      toolsColumn((file) => [
        !file.path && (file.output || session.mayChange) && contentLink(file),
        session.mayChange && deleteButton(file, () => list.refresh()),
      ]),
    ],
  });

  const arriving = h("ul.files");
  function track(upload) {
    const item = arriving.appendChild(fileItem(upload));
    upload.done.then(() => {
      if (!upload.id || page.signal.aborted) return;
      item.remove();
      list.restart();
    });
  }
  uploads.forEach(track);

  return [
    pageHead({ title: "Files" }),
    session.mayChange && h("div.field", dropZone({ name: "Files", add: (file) => track(new Upload(file)) }), arriving),
    h("section.card", list.element),
  ];
}

function nameCell({ name, path, sha256 }) {
  const about = h("small", { title: path ?? sha256 }, path ?? `SHA-256 ${sha256.slice(0, 12)}`);
  return h("div.named", emblem("file"), h("div", h("strong", name), about));
}

const use = (file) =>
  file.jobs ? h("a", { href: link("/jobs", { file: file.id }) }, count(file.jobs, "job")) : h("span.muted", "No job");

function deleteButton(file, deleted) {
  const loss = file.path
    ? "The file itself stays where it is."
    : "Results stay, but their jobs cannot run again without it.";
  const destroy = reporting(async () => {
    if (!(await confirmLoss(`Delete ${file.name}?`, loss, "Delete file"))) return;
    await remove(`/v1/files/${file.id}`);
    await deleted();
  });
  return iconButton("delete", "Delete", destroy);
}
