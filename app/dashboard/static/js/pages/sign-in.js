import { fill, h } from "../core/dom.js";
import { signIn } from "../core/session.js";
import { failure } from "../widgets/basics.js";
import { brand } from "../widgets/shell.js";

/** `error` is why a link did not sign in. */
export function signInPage(enter, error) {
  // With no name, the key could not reach an address even if the browser sent the form itself.
  const key = h("input", { id: "key", type: "password", autocomplete: "current-password", required: true });
  const trouble = h("div", error && failure(error));

  function onsubmit(event) {
    event.preventDefault();
    signIn({ key: key.value.trim() }).then(enter, (refusal) => fill(trouble, failure(refusal)));
  }

  return h(
    "main.gate",
    brand("/"),
    h(
      "form.card",
      { onsubmit },
      h("h1", "Sign in"),
      h("p.muted", "Open the link that ", h("code", "seqwarp serve"), " printed, or paste a key."),
      trouble,
      h("div.field", h("label", { for: "key" }, "API key"), key),
      h("button.button.primary", "Sign in"),
    ),
    h("a.muted", { href: "/docs" }, "API reference"),
  );
}
