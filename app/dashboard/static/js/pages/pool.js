import { get, post } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { keepFresh } from "../core/live.js";
import { session } from "../core/session.js";
import { bytes, capital, count } from "../core/text.js";
import { badge, bar, button, emblem, empty, facts, notice, pageHead } from "../widgets/basics.js";
import { reporting } from "../widgets/dialog.js";
import { jobLink } from "../widgets/work.js";

const REFRESH_SECONDS = 1;

export async function poolPage(page) {
  const content = h("div.stack");

  async function refresh() {
    const { items: workers } = await get("/v1/workers", {}, page.signal);
    const about = workers.length > 0 && tally(workers);
    const none = empty("pool", "No workers", ["Jobs wait until ", h("code", "seqwarp worker"), " starts one."]);
    const cards = workers.map((worker) => workerCard(worker, refresh));
    patch(
      content,
      pageHead({ title: "Pool", about }),
      workers.length ? h("div.cards", cards) : h("section.card", none),
    );
    return REFRESH_SECONDS;
  }

  keepFresh(page, refresh, await refresh());
  return content;
}

function tally(workers) {
  const hosts = new Set(workers.map(({ host }) => host)).size;
  const busy = workers.filter(({ state, running }) => state === "busy" || running > 0).length;
  return `${count(workers.length, "worker")} on ${count(hosts, "host")} · ${busy} busy`;
}

function work({ jobs, running, state }) {
  if (!running) return state === "busy" ? "Taking the next" : "None";
  return [
    jobs.map((job) => h("div", jobLink(job, h("code", job)))),
    running > jobs.length && h("div", `${count(running - jobs.length, "job")} of other projects`),
  ];
}

function workerCard(worker, changed) {
  const { memory, state } = worker;
  return h(
    "section.card.worker",
    { "data-key": worker.id },
    h("div.named", emblem("pool"), h("div", h("h2", worker.device), h("small", worker.host)), badge(state)),
    worker.error && notice("error", capital(worker.error)),
    memory && bar(memory.used / memory.total, "Memory in use"),
    facts([
      ["Memory", memory && `${bytes(memory.used)} of ${bytes(memory.total)}`],
      ["Jobs", work(worker)],
      ["Card", worker.gpu && h("code", worker.gpu)],
      ["Process", worker.pid],
    ]),
    session.isOperator && h("div.actions", drainButton(worker, changed)),
  );
}

function drainButton(worker, changed) {
  const verb = ["draining", "drained"].includes(worker.state) ? "resume" : "drain";
  const act = reporting(async () => {
    await post(`/v1/workers/${encodeURIComponent(worker.id)}/${verb}`);
    await changed();
  });
  return button(capital(verb), act, {
    title: verb === "resume" ? "Take jobs again" : "Finish this job, and take no more",
  });
}
