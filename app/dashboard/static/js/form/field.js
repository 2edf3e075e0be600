// A labelled control, with room for its error.

import { fill, h, uniqueId } from "../core/dom.js";
import { capital, prose } from "../core/text.js";

/** `content` is what to show, if that is more than the control. */
export function field(title, about, control, content = control) {
  const [help, errors] = [
    h("p.help", { id: uniqueId() }, prose(about)),
    h("div.errors", { id: uniqueId(), role: "alert" }),
  ];
  control.id = uniqueId();
  control.setAttribute("aria-describedby", `${errors.id} ${help.id}`);
  const name = h("label", { for: control.id }, title);
  const layouts = { checkbox: [content, name, errors, help], button: [name, help, content, errors] };
  const element = h("div.field", layouts[control.type] ?? [name, content, errors, help]);

  function complain(messages) {
    fill(
      errors,
      messages.length > 1 && h("strong", `${messages.length} problems`),
      messages.map((message) => h("p", capital(message))),
    );
    control.ariaInvalid = messages.length > 0;
    if (!messages.length) return;
    element.closest("details")?.setAttribute("open", "");
    if (control === document.activeElement) errors.scrollIntoView({ block: "nearest" }); // Run may cover it
  }

  element.addEventListener("input", () => complain([]));
  return { element, control, complain };
}
