import { h } from "../core/dom.js";
import { button } from "../widgets/basics.js";
import { icon } from "../widgets/icons.js";

/** Calls `add` with each file that is dropped or picked. `others` are more ways to add one. */
export function dropZone({ name, single, add, others }) {
  const take = (files) => [...files].forEach((file) => add(file));
  const picker = h("input", { type: "file", multiple: !single, hidden: true, name });
  picker.addEventListener("change", () => {
    take(picker.files);
    picker.value = ""; // or the same file could not be picked again
  });
  const zone = h(
    "div.drop-zone",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop(event) {
        zone.classList.remove("over");
        take(event.dataTransfer.files);
      },
    },
    h("span", icon("upload"), single ? "Drop a file here" : "Drop files here"),
    h(
      "div.actions",
      button("Browse", () => picker.click()),
      others,
    ),
    picker,
  );
  return zone;
}
