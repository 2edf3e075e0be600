// The metadata beside a name, as rows that can be changed: a form sends nothing that it does not show.

import { steady } from "../core/clicks.js";
import { h, uniqueId } from "../core/dom.js";
import { plain } from "../core/text.js";
import { button, iconButton } from "../widgets/basics.js";
import { field } from "./field.js";

export function labelsField(initial) {
  const rows = new Set();
  const list = h("div.labels");

  function add(earlierName = "", earlier = "") {
    const name = h("input", { value: earlierName, placeholder: "Label", "aria-label": "Label" });
    const value = h("input", {
      value: plain(earlier),
      placeholder: "Value",
      "aria-label": `Value of ${earlierName || "the label"}`,
    });
    // What is untouched keeps its type, such as a number's.
    const untouched = value.value;
    const read = () => [name.value.trim(), value.value === untouched ? earlier : value.value.trim()];

    function remove() {
      rows.delete(read);
      row.remove();
      steady(list);
      list.dispatchEvent(new Event("input", { bubbles: true }));
    }

    const row = h(
      "div",
      { "data-key": uniqueId() },
      name,
      value,
      iconButton("close", `Remove the label ${earlierName}`.trim(), remove),
    );
    rows.add(read);
    list.append(row);
    return name;
  }

  const pairs = () => [...rows].map((read) => read()).filter(([name, value]) => name || value);

  function fault() {
    const names = ["name", ...pairs().map(([name]) => name)];
    const repeated = names.find((name, place) => names.indexOf(name) < place);
    return names.includes("") ? "Give each value a label, such as plate" : repeated && `There is a ${repeated} already`;
  }

  for (const pair of Object.entries(initial)) add(...pair);
  const more = button("Add a label", () => add().focus(), {
    symbol: "plus",
    look: "small",
    "aria-label": "Add a label",
  });
  const about = "Optional. They stay with the result, and lists can be filtered by them.";
  return {
    ...field("Labels", about, more, [list, h("div.actions", more)]),
    read: () => Object.fromEntries(pairs()),
    fault,
  };
}
