// Named references: the list, and one of them.

import { link } from "../core/address.js";
import { get, post, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { ago, bytes, count, moment } from "../core/text.js";
import { referenceForm } from "../form/reference-form.js";
import { contentLink } from "../result/outputs.js";
import {
  badge,
  button,
  card,
  empty,
  fileCell,
  iconButton,
  linkButton,
  named,
  pageHead,
  table,
  toolsColumn,
} from "../widgets/basics.js";
import { confirmLoss, dialog, reporting } from "../widgets/dialog.js";
import { filterBar } from "../widgets/filters.js";
import { liveList } from "../widgets/list.js";

const PATH = "/v1/references";
const PARENT = ["References", link("/references")];

const mayDelete = ({ shared }) => (shared ? session.isOperator : session.isAdmin);
const reach = ({ shared }) => badge("reach", shared ? "All projects" : "This project");

export async function referencesPage(page) {
  const filters = { search: page.query.search };
  const add = () => session.isAdmin && linkButton("Add a reference", link("/references/new"), { symbol: "plus" });
  const about = "A reference keeps a panel, a genome or a database under a name and a version, for any job to use.";
  const list = await liveList(page, {
    path: PATH,
    query: () => filters,
    whenEmpty: () =>
      filters.search
        ? empty("reference", "No reference fits", "Type a part of a name, a version or a description.")
        : empty("reference", "No references yet", session.isAdmin ? about : `${about} An admin can add one.`),
    columns: [
      { name: "Reference", look: "lead", cell: nameCell },
      { name: "For", look: "spare", cell: reach },
      { name: "Files", look: "number spare", cell: (reference) => reference.file_count },
      { name: "Size", look: "number spare", cell: (reference) => bytes(reference.size) },
      { name: "Added", look: "muted spare", cell: (reference) => ago(reference.created_at) },
      toolsColumn((each) =>
        mayDelete(each) && iconButton("delete", "Delete", deleteAction(each, () => list.refresh()))
      ),
    ],
  });
  const tools = filterBar(page, list, filters, "Name, version or description");
  return [pageHead({ title: "References", actions: add() }), h("section.card", tools, list.element)];
}

const nameCell = ({ label, description }) =>
  named(
    "reference",
    h("a", { href: link(`/references/${label}`) }, label),
    h("small", { title: description }, description),
  );

const deleteAction = ({ label, shared }, deleted) =>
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
  page.setTitle(label);

  const share = reporting(async () => {
    const consequence = h("p", "Every project can then use and download its files, until it is deleted.");
    if (!(await dialog(`Share ${label}?`, consequence, { accept: "Share" }))) return;
    await post(`${PATH}/${label}/share`);
    page.reopen();
  });
  const destroy = deleteAction(reference, () => location.replace(PARENT[1]));
  const head = pageHead({
    title: label,
    parent: PARENT,
    badge: reach(reference),
    about: `${count(files.length, "file")} · ${bytes(reference.size)} · ${moment(reference.created_at)}`,
    actions: [
      session.isAdmin && linkButton("New version", link("/references/new", { name }), { symbol: "plus" }),
      session.isOperator && !reference.shared && button("Share with all projects", share),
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

async function newReferencePage(page) {
  const head = pageHead({
    title: "Add a reference",
    parent: PARENT,
    about: "It never changes, and is kept until it is deleted. For other files, add another version.",
  });
  page.setTitle("Add a reference");
  if (!session.isAdmin) {
    return [head, h("section.card", empty("alert", "This needs an admin's key", "Sign in with one."))];
  }
  return [head, card("Reference", null, await referenceForm(page.query.name))];
}
