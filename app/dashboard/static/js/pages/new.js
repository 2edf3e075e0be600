// New job and New batch: choose a question, then fill in the form of the kind that answers it.

import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { count, plain } from "../core/text.js";
import { batchForm } from "../form/batch-form.js";
import { busyForm, draftAt, draftsUnder, saveDraft } from "../form/drafts.js";
import { jobForm } from "../form/job-form.js";
import { preferredParams } from "../form/settings.js";
import { card, emblem, empty, linkButton, notice, pageHead } from "../widgets/basics.js";
import { icon } from "../widgets/icons.js";
import { BATCH, JOB, nameOf } from "../widgets/work.js";

export const newJobPage = (page) => newPage(page, JOB, jobForm);

export const newBatchPage = (page) => newPage(page, BATCH, batchForm);

async function newPage(page, type, form) {
  const [title, kind, { hash }] = [`New ${type.noun}`, session.kinds.get(page.id), location];
  if (!session.mayChange) {
    const refusal = empty("alert", "This key may only read", `Sign in with another to run a ${type.noun}.`);
    return [pageHead({ title }), h("section.card", refusal)];
  }
  const fetchWork = (id) =>
    get(`/v1${type.path}/${encodeURIComponent(id)}`, {}, page.signal).catch((error) => {
      if (error.status !== 404 || !draftAt(hash)) throw error; // a draft outlives what it began from
    });
  const [earlier, upstream] = await Promise.all([page.query.from, page.query.after].map((id) => id && fetchWork(id)));
  if (!kind) return choice(type, upstream);
  if (earlier?.repairs > draftAt(hash)?.repairs) saveDraft(hash, withoutSamples(draftAt(hash), earlier));

  const question = kind.questions[page.query.question];
  const own = { ...page, hash, title: question?.text ?? kind.purpose };
  const head = pageHead({
    title: own.title,
    about: question ? `${kind.purpose} (${kind.name})` : kind.uses,
    parent: [title, link(type.form)],
    actions: typeSwitch(type, `/${kind.name}`, { question: page.query.question }),
  });
  const initial = draftAt(hash) ?? (earlier ? again(earlier) : firstValues(type, kind, question, upstream));
  return [
    head,
    earlier?.batch && loneNotice(earlier),
    earlier?.repairs > 0 && repairedNotice(),
    busyForm(hash) ?? (await form(own, kind, initial)),
  ];
}

function again(earlier) {
  // A sample's id and its sheet's columns are the batch's to give: the new job may be of other reads.
  if (earlier.batch) return { ...earlier, metadata: {} };
  return earlier.repairs ? withoutSamples(earlier, earlier) : earlier;
}

/** A batch's sources are as they first were, with whatever mix-up its `repairs` have put right. */
function withoutSamples(values, { repairs }) {
  return { ...values, repairs, sample_sheet: null, files: [], run_folder: null, from_batch: null };
}

const repairedNotice = () =>
  notice(
    "warning",
    "This batch was repaired",
    h("p", "Its first sheet and files may be wrong, so add the right ones."),
  );

function loneNotice({ batch, metadata: { sample } }) {
  const repair = h("a", { href: link(`${BATCH.path}/${batch}`, { repair: sample }) }, "repair the batch");
  const advice = h("p", `It will not be filed under ${sample}. To replace that sample's result, `, repair, ".");
  return notice("warning", "This makes a job of its own", advice);
}

/** The parameters that answer the question, and the files that a job or batch gave back. */
function firstValues(type, kind, question, upstream) {
  const asked = question && { params: { ...preferredParams(kind), ...question.params } };
  if (!upstream) return asked;
  const source = type === JOB ? { inputs: { [kind.roles[0].name]: upstream.outputs } } : { from_batch: upstream.id };
  return { ...asked, ...source, metadata: upstream.metadata };
}

function choice(type, upstream) {
  const about = `What do you want to find out${upstream ? ` from the files of ${nameOf(upstream)}` : ""}?`;
  const drafts = upstream ? [] : draftsUnder(link(`${type.form}/`));
  return [
    pageHead({ title: `New ${type.noun}`, about, actions: !upstream && typeSwitch(type, "") }),
    drafts.length > 0 && card("Go on with a form that you began", null, h("ul.ways.begun", drafts.map(draftItem))),
    h("div.cards", [...session.kinds.values()].map((kind) => kindCard(type, kind, upstream?.id))),
  ];
}

function draftItem({ hash, title, metadata, inputs, files = [] }) {
  const [first, ...others] = [...files, ...Object.values(inputs).flat()];
  const details = [
    plain(metadata?.name ?? ""),
    first && first.name + (others.length ? ` and ${count(others.length, "more file")}` : ""),
  ];
  return way(hash, title, h("small.clipped", details.filter(Boolean).join(" · ")));
}

const way = (href, ...text) => h("li", h("a", { href }, h("span", text), icon("next")));

function typeSwitch(current, suffix, query) {
  const option = (type, text) =>
    h("a", { href: link(type.form + suffix, query), "aria-current": type === current && "page" }, text);
  return h(
    "nav.segments",
    { "aria-label": "How many jobs" },
    option(JOB, "One job"),
    option(BATCH, "From a sample sheet"),
  );
}

function kindCard(type, kind, after) {
  const form = (query) => link(`${type.form}/${kind.name}`, { after, ...query });
  const questions = kind.questions.map(({ text }, question) => way(form({ question }), text));
  return h(
    "section.card.kind",
    h("ul.ways", questions.length ? questions : way(form(), kind.uses)),
    h(
      "footer.named",
      emblem(kind.name),
      h("div", h("h2", h("a", { href: form() }, kind.purpose)), h("small", kind.name)),
      type === JOB && !after && linkButton("Try an example", form({ example: 1 }), { look: "small" }),
    ),
  );
}
