// Modal dialogs. The browser traps the focus, and Escape closes them.

import { h, uniqueId } from "../core/dom.js";
import { button, failure, iconButton } from "./basics.js";

/** Resolves to whether it was closed by its `accept` button. */
export function dialog(title, content, { accept, look = "primary", wide } = {}) {
  const id = uniqueId();
  const element = h(
    "dialog",
    { class: wide && "wide", "aria-labelledby": id },
    h(
      "header",
      h("h2", { id }, title),
      iconButton("close", "Close", () => element.close()),
    ),
    h("div.body", content),
    accept &&
      h(
        "footer.actions",
        button("Go back", () => element.close()),
        button(accept, () => element.close("yes"), { look }),
      ),
  );
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue === "yes");
    });
  });
}

export const confirmLoss = (title, consequence, accept) =>
  dialog(title, h("p", consequence), { accept, look: "danger" });

/** A listener that tells the user if `action` fails, unless they have left its page or must sign in first. */
export const reporting = (action) => () =>
  action().catch(
    (error) => error.name === "AbortError" || error.status === 401 || dialog("That did not work", failure(error)),
  );
