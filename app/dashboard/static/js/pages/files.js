import { link, remember } from "../core/address.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { ago, bytes, count } from "../core/text.js";
import { Upload, uploads } from "../core/upload.js";
import { selection } from "../files/selection.js";
import { unfinishedUploads } from "../files/unfinished.js";
import { dropZone } from "../form/drop-zone.js";
import { fileItem } from "../form/file-item.js";
import { contentLink } from "../result/outputs.js";
import { empty, fileCell, iconButton, pageHead, toolsColumn } from "../widgets/basics.js";
import { reporting } from "../widgets/dialog.js";
import { icon } from "../widgets/icons.js";
import { liveList } from "../widgets/list.js";

export async function filesPage(page) {
  let { sort } = page.query;
  const ticks = session.mayChange && selection(() => list.refresh());

  function toggleSort() {
    sort = sort === "size" ? null : "size";
    remember({ sort });
    list.restart();
  }

  const sizeTitle = () =>
    h(
      "button.sorter",
      { onclick: toggleSort, title: "Largest first", "aria-pressed": `${sort === "size"}` },
      "Size",
      icon("down"),
    );

  const [list, unfinished] = await Promise.all([
    liveList(page, {
      path: "/v1/files",
      query: () => ({ sort }),
      whenEmpty: () => empty("file", "No files yet", "What you upload stays here, for any number of jobs."),
      shown: ticks?.shown,
      columns: () => [
        ...(ticks ? [ticks.column()] : []),
        { name: "File", look: "lead", cell: fileCell },
        { name: sizeTitle(), look: "number", cell: (file) => bytes(file.size) },
        { name: "Deleting frees", look: "number spare", cell: frees },
        { name: "Used by", look: "spare", cell: use },
        { name: "Added", look: "muted spare", cell: (file) => ago(file.created_at) },
        toolsColumn((file) => [
          !file.path && (file.output || session.mayChange) && contentLink(file),
          ticks && iconButton("delete", "Delete", reporting(() => ticks.destroyOne(file.id))),
        ]),
      ],
    }),
    unfinishedUploads(page),
  ]);

  const arriving = h("ul.files");
  function track(upload) {
    const item = arriving.appendChild(fileItem(upload).element);
    upload.done.then(() => {
      if (!upload.id || page.signal.aborted) return;
      item.remove();
      reporting(list.refresh)();
    });
  }
  uploads.forEach(track);

  return [
    pageHead({ title: "Files" }),
    session.mayChange && h("div.field", dropZone({ name: "Files", add: (file) => track(new Upload(file)) }), arriving),
    unfinished,
    h("section.card", ticks?.bar, list.element),
  ];
}

function frees({ frees, copies }) {
  if (copies === 1) return bytes(frees);
  return h(
    "span.muted",
    copies ? `Nothing: ${count(copies - 1, "other copy", "other copies")}` : "Nothing: it is in place",
  );
}

const use = (file) =>
  file.jobs ? h("a", { href: link("/jobs", { file: file.id }) }, count(file.jobs, "job")) : h("span.muted", "No job");
