import { link } from "../core/address.js";
import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { ago, count, number } from "../core/text.js";
import { badge, empty, linkButton, pageHead, toolsColumn } from "../widgets/basics.js";
import { filterBar } from "../widgets/filters.js";
import { liveList } from "../widgets/list.js";
import {
  actions,
  BATCH,
  isActive,
  nameCell,
  progressCell,
  spoken,
  statusColumn,
  statusFilter,
} from "../widgets/work.js";

export async function batchesPage(page) {
  const start = () => session.mayChange && linkButton("New batch", link("/new-batch"), { symbol: "plus" });
  const filters = { search: page.query.search, status: page.query.status };
  const list = await liveList(page, {
    path: "/v1/batches",
    query: () => filters,
    isBusy: isActive,
    whenEmpty: () =>
      filters.search || filters.status
        ? empty("batch", "No batch fits", "Type a part of its name or of a label, its kind, or its id.")
        : empty("batch", "No batches yet", "A batch runs one job for each sample of a sample sheet.", start()),
    columns: [
      {
        name: "Batch",
        look: "lead",
        cell: (batch) => nameCell(BATCH, batch, `${batch.kind} · ${count(batch.samples, "sample")}`),
      },
      statusColumn,
      { name: "Samples", look: "roomy", cell: (batch) => (isActive(batch) ? progressCell(batch) : tally(batch)) },
      { name: "Submitted", look: "muted spare", cell: (batch) => ago(batch.created_at) },
      toolsColumn((batch) => actions(BATCH, batch, () => list.refresh(), true)),
    ],
  });
  const tools = filterBar(page, list, filters, "Name, label, kind or id", statusFilter(filters.status));
  return [pageHead({ title: "Batches", actions: start() }), h("section.card", tools, list.element)];
}

const tally = ({ counts, warnings, repairs }) =>
  h(
    "span.outcome",
    Object.entries(counts).map(([status, n]) => n > 0 && h("span", number(n), " ", h("span.muted", spoken(status)))),
    repairs > 0 && h("span.muted", count(repairs, "repair")),
    warnings.length > 0 && badge("warning", count(warnings.length, "warning")),
  );
