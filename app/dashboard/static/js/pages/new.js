// New job and New batch: choose a kind, then fill in its form.

import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { batchForm } from "../form/batch-form.js";
import { jobForm } from "../form/job-form.js";
import { emblem, empty, linkButton, pageHead } from "../widgets/basics.js";
import { BATCH, JOB, nameOf } from "../widgets/work.js";

export const newJobPage = (page) => newPage(page, JOB, jobForm);

export const newBatchPage = (page) => newPage(page, BATCH, batchForm);

async function newPage(page, sort, form) {
  const [title, kind] = [`New ${sort.noun}`, session.kinds.get(page.id)];
  if (!session.mayChange) {
    const refusal = empty("alert", "This key may only read", `Sign in with another to run a ${sort.noun}.`);
    return [pageHead({ title }), h("section.card", refusal)];
  }
  const { from, after } = page.query;
  const [earlier, giver] = await Promise.all(
    [from, after].map((id) => id && get(`/v1${sort.path}/${encodeURIComponent(id)}`, {}, page.signal)),
  );
  if (!kind) {
    const about = `What do you want to find out${giver ? ` from the files of ${nameOf(giver)}` : ""}?`;
    const head = pageHead({ title, about, actions: !giver && sortSwitch(sort, "") });
    return [
      head,
      h(
        "div.cards",
        [...session.kinds.values()].map((each) => kindCard(sort, each, after)),
      ),
    ];
  }
  const head = pageHead({
    title: kind.purpose,
    parent: [title, link(sort.form)],
    actions: sortSwitch(sort, `/${kind.name}`),
  });
  return [head, await form(page, kind, giver ? goingOn(sort, giver, kind) : earlier)];
}

/** What a form starts with, to take the files that a job or batch gave back. */
function goingOn(sort, giver, kind) {
  const { metadata } = giver;
  return sort === JOB
    ? { metadata, inputs: { [kind.roles[0].name]: giver.outputs } }
    : { metadata, from_batch: giver.id };
}

function sortSwitch(current, suffix) {
  const option = (sort, text) =>
    h("a", { href: link(sort.form + suffix), "aria-current": sort === current && "page" }, text);
  return h(
    "nav.segments",
    { "aria-label": "How many jobs" },
    option(JOB, "One job"),
    option(BATCH, "From a sample sheet"),
  );
}

function kindCard(sort, kind, after) {
  const form = `${sort.form}/${kind.name}`;
  return h(
    "section.card.kind",
    h(
      "div.named",
      emblem(kind.name),
      h("div", h("h2", h("a", { href: link(form, { after }) }, kind.purpose)), h("small", kind.name)),
    ),
    h("p.muted", kind.uses),
    h(
      "div.actions",
      h(
        "small",
        `Takes ${kind.roles.map(({ name, optional }) => optional ? `an optional ${name}` : name).join(" and ")}`,
      ),
      sort === JOB && !after && linkButton("Try an example", link(form, { example: 1 }), { look: "small" }),
    ),
  );
}
