import { h } from "../core/dom.js";
import { figure, label, prose } from "../core/text.js";

export function summaryCard(summary, kind) {
  const schemas = kind.summary.properties;
  const pair = (name) => [h("dt", label(name, schemas[name])), h("dd", figure(summary[name], schemas[name]))];
  const others = Object.keys(schemas).filter((name) =>
    !kind.headline.includes(name) && (summary[name] ?? null) !== null
  );
  return h(
    "section.card",
    { "aria-label": "Summary" },
    h(
      "dl.headline",
      kind.headline.filter((name) => name in summary).map((name) =>
        h("div", pair(name), h("dd.help", prose(schemas[name].description)))
      ),
    ),
    others.length > 0 &&
      h(
        "dl.figures",
        others.map((name) => h("div", { title: schemas[name].description }, pair(name))),
      ),
  );
}
