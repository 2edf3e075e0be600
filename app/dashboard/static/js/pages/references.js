// Named references: the list, one of them, and the form that adds one.

import { go, link } from "../core/address.js";
import { get, post, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { ago, bytes, count, moment } from "../core/text.js";
import { field } from "../form/field.js";
import { fileField } from "../form/file-field.js";
import { shortForm } from "../form/short-form.js";
import { contentLink } from "../result/outputs.js";
import {
  badge,
  button,
  card,
  emblem,
  empty,
  iconButton,
  linkButton,
  pageHead,
  table,
  toolsColumn,
} from "../widgets/basics.js";
import { confirmLoss, dialog, reporting } from "../widgets/dialog.js";
import { filterBar } from "../widgets/filters.js";
import { liveList } from "../widgets/list.js";

const PATH = "/v1/references";
const PARENT = ["References", link("/references")];
const WORD = /^[A-Za-z0-9][\w.-]{0,63}$/;
const WORD_RULE = "Use up to 64 letters, digits, dots, hyphens and underscores, with a letter or digit first.";

const isAdmin = () => session.key.role === "admin";
const isOperator = () => isAdmin() && session.key.project === "default";
const mayDelete = ({ shared }) => (shared ? isOperator() : isAdmin());
const reach = ({ shared }) => badge("reach", shared ? "All projects" : "This project");

export async function referencesPage(page) {
  const filters = { search: page.query.search };
  const add = () => isAdmin() && linkButton("Add a reference", link("/references/new"), { symbol: "plus" });
  const about = "A reference keeps a panel, a genome or a database under a name and a version, for any job to use.";
  const list = await liveList(page, {
    path: PATH,
    query: () => filters,
    whenEmpty: () =>
      filters.search
        ? empty("reference", "No reference fits", "Type a part of a name, a version or a description.")
        : empty("reference", "No references yet", isAdmin() ? about : `${about} An admin can add one.`),
    columns: [
      { name: "Reference", look: "lead", cell: nameCell },
      { name: "For", look: "spare", cell: reach },
      { name: "Files", look: "number spare", cell: (reference) => reference.file_count },
      { name: "Size", look: "number spare", cell: (reference) => bytes(reference.size) },
      { name: "Added", look: "muted spare", cell: (reference) => ago(reference.created_at) },
      toolsColumn((each) => mayDelete(each) && iconButton("delete", "Delete", destroyer(each, () => list.refresh()))),
    ],
  });
  const tools = filterBar(page, list, filters, "Name, version or description");
  return [pageHead({ title: "References", actions: add() }), h("section.card", tools, list.element)];
}

const nameCell = ({ label, description }) =>
  h(
    "div.named",
    emblem("reference"),
    h(
      "div",
      h("a.whole", { href: link(`/references/${label}`) }, label),
      h("small", { title: description }, description),
    ),
  );

const destroyer = ({ label, shared }, deleted) =>
  reporting(async () => {
    const loss = `${shared ? "No project" : "No job"} can use it any more, but results stay. ` +
      "Its name and version can be given again only to the same files.";
    if (!(await confirmLoss(`Delete ${label}?`, loss, "Delete reference"))) return;
    await remove(`${PATH}/${label}`);
    await deleted();
  });

export async function referencePage(page) {
  if (page.id === "new") return newReferencePage(page);
  const reference = await get(`${PATH}/${page.id}`, {}, page.signal);
  const { label, name, description, files } = reference;
  page.entitle(label);

  const share = reporting(async () => {
    const consequence = h("p", "Every project can then use and download its files, until it is deleted.");
    if (!(await dialog(`Share ${label}?`, consequence, { accept: "Share" }))) return;
    await post(`${PATH}/${label}/share`);
    page.reopen();
  });
  const destroy = destroyer(reference, () => location.replace(PARENT[1]));
  const head = pageHead({
    title: label,
    parent: PARENT,
    badge: reach(reference),
    about: `${count(files.length, "file")} · ${bytes(reference.size)} · ${moment(reference.created_at)}`,
    actions: [
      isAdmin() && linkButton("New version", link("/references/new", { name }), { symbol: "plus" }),
      isOperator() && !reference.shared && button("Share with all projects", share),
      mayDelete(reference) && button("Delete", destroy, { symbol: "delete" }),
    ],
  });
  const columns = [
    { name: "File", look: "lead", cell: fileCell },
    { name: "Size", look: "number", cell: (file) => bytes(file.size) },
    { name: "Used by", cell: (file) => h("a", { href: link("/jobs", { file: file.id }) }, "Jobs") },
    toolsColumn((file) => session.mayChange && contentLink(file)),
  ];
  return [head, description && h("p.description", description), h("section.card", table(columns, files))];
}

const fileCell = ({ name, sha256 }) =>
  h(
    "div.named",
    emblem("file"),
    h("div", h("strong", { title: name }, name), h("small", { title: sha256 }, `SHA-256 ${sha256.slice(0, 12)}`)),
  );

function newReferencePage(page) {
  const head = pageHead({
    title: "Add a reference",
    parent: PARENT,
    about: "It never changes, and is kept until it is deleted. For other files, add another version.",
  });
  page.entitle("Add a reference");
  if (!isAdmin()) return [head, h("section.card", empty("alert", "This needs an admin's key", "Sign in with one."))];

  const typed = { autocomplete: "off", spellcheck: "false" };
  const name = wordField("Name", "Such as `resfinder` or `hg38`", h("input", { ...typed, value: page.query.name }));
  const version = wordField("Version", "Such as `2` or `2027-01`", h("input", typed));
  const description = field(
    "Description",
    "Optional. What it is, and where it came from.",
    h("input", { autocomplete: "off" }),
  );
  const shared = field("Share with all projects", "Otherwise only this one sees it.", h("input", { type: "checkbox" }));
  const files = fileField("files", "A job that names the reference gets all of them, in this order");
  const text = ({ control }) => control.value.trim();

  async function send() {
    const words = { name: text(name), version: text(version), description: text(description) };
    const { label } = await post(PATH, { ...words, shared: shared.control.checked, files: files.ids() });
    if (!page.signal.aborted) go(`/references/${label}`);
  }

  const form = shortForm({
    content: [
      h("div.fields.grid", name.element, version.element),
      description.element,
      files.element,
      isOperator() && shared.element,
    ],
    fields: new Map(Object.entries({ name, version, description, files })),
    action: () => "Add reference",
    faults: () => [
      ...Object.entries({ name, version }).filter(([, each]) => !WORD.test(text(each)))
        .map(([place, each]) => ({ field: place, detail: text(each) ? WORD_RULE : `Give it a ${place}.` })),
      ...(files.files.size ? [] : [{ field: "files", detail: "Add a file." }]),
    ],
    send,
  });
  return [head, card("Reference", null, form)];
}

/** It is checked as it is typed. */
function wordField(title, about, control) {
  const made = field(title, about, control);
  made.element.addEventListener("input", () => {
    if (control.value.trim() && !WORD.test(control.value.trim())) made.complain([WORD_RULE]);
  });
  return made;
}
