// The form that adds a named reference.

import { link } from "../core/address.js";
import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { busyForm, draftAt } from "./drafts.js";
import { field } from "./field.js";
import { fileField } from "./file-field.js";
import { held, reuse } from "./roles.js";
import { shortForm } from "./short-form.js";

const WORD = /^[A-Za-z0-9][\w.-]{0,63}$/;
const WORD_RULE = "Use up to 64 letters, digits, dots, hyphens and underscores, with a letter or digit first.";

const text = ({ control }) => control.value.trim();

/** A new version has its `givenName`. */
export async function referenceForm(givenName) {
  const hash = link("/references/new", { name: givenName });
  if (busyForm(hash)) return busyForm(hash);
  const draft = draftAt(hash) ?? { name: givenName };

  const name = wordField("Name", "Such as `resfinder` or `hg38`", draft.name);
  const version = wordField("Version", "Such as `2` or `2027-01`", draft.version);
  const description = field(
    "Description",
    "Optional. What it is, and where it came from.",
    h("input", { value: draft.description, autocomplete: "off" }),
  );
  const shared = field(
    "Share with all projects",
    "Otherwise only this one sees it.",
    h("input", { type: "checkbox", checked: session.isOperator && draft.shared }),
  );
  const files = fileField("files", "A job that names the reference gets all of them, in this order");
  await reuse(files, draft.files);

  const read = (listed) => ({
    name: text(name),
    version: text(version),
    description: text(description),
    shared: shared.control.checked,
    files: listed,
  });

  return shortForm({
    hash,
    back: link("/references"),
    content: [
      h("div.fields.grid", name.element, version.element),
      description.element,
      files.element,
      session.isOperator && shared.element,
    ],
    fields: new Map(Object.entries({ name, version, description, files })),
    action: () => "Add reference",
    faults: () => [
      ...Object.entries({ name, version }).filter(([, each]) => !WORD.test(text(each)))
        .map(([place, each]) => ({ field: place, detail: text(each) ? WORD_RULE : `Give it a ${place}.` })),
      ...(files.files.size ? [] : [{ field: "files", detail: "Add a file." }]),
    ],
    draft: () => read(held(files)),
    send: async () => link(`/references/${(await post("/v1/references", read(files.ids()))).label}`),
  });
}

/** It is checked as it is typed. */
function wordField(title, about, value) {
  const made = field(title, about, h("input", { value, autocomplete: "off", spellcheck: "false" }));
  made.element.addEventListener("input", () => {
    if (text(made) && !WORD.test(text(made))) made.complain([WORD_RULE]);
  });
  return made;
}
