import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { Upload } from "../core/upload.js";
import { linkButton } from "../widgets/basics.js";
import { JOB } from "../widgets/work.js";
import { curlLine } from "./curl.js";
import { roleFields } from "./roles.js";
import { submissionForm } from "./submission.js";

/** Blank, or filled in from a draft, an earlier job or the kind's example. */
export async function jobForm(page, kind, earlier) {
  const roles = await roleFields(kind, kind.roles, earlier?.inputs);
  const path = `/v1/jobs/${kind.name}`;
  return submissionForm(page, {
    type: JOB,
    kind,
    path,
    inputs: roles.byPlace,
    tools: linkButton("Try an example", link(`${JOB.form}/${kind.name}`, { example: 1 }), { look: "quiet" }),
    initial: earlier ?? (page.query.example ? await addExample(page, kind, roles) : {}),
    missing: roles.missing,
    body: () => ({ inputs: roles.ids() }),
    held: () => ({ inputs: roles.held() }),
    curl: (fields) => curlLine(path, { files: roles.files(), fields }),
  });
}

async function addExample(page, kind, roles) {
  const { description, params, files } = await get(`/v1/kinds/${kind.name}/example`, {}, page.signal);
  for (const [role, texts] of Object.entries(files)) {
    for (const [name, text] of Object.entries(texts)) {
      roles.byRole[role].add(new Upload(new File([text], name, { lastModified: 0 }), { once: true }));
    }
  }
  return { params, metadata: { name: description } };
}
