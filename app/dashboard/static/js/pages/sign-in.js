import { scope } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { cookieKey, signIn, tabs } from "../core/session.js";
import { button, failure, notice } from "../widgets/basics.js";
import { brand } from "../widgets/shell.js";

/** `error` is why a link did not sign in. */
export function signInPage(enter, error) {
  // With no name, the key could not reach an address even if the browser sent the form itself.
  const key = h("input", { id: "key", type: "password", autocomplete: "current-password", required: true });
  const alerts = h("div", error && failure(error));
  const otherTab = h("div");
  const attempt = (proof) => signIn(proof).then(enter, (refusal) => fill(alerts, failure(refusal)));

  function onsubmit(event) {
    event.preventDefault();
    attempt({ key: key.value.trim() });
  }

  async function offerOtherSession() {
    const { project } = await cookieKey().catch(() => ({}));
    const left = scope.project && scope.project !== project && h("p", `This tab was in ${scope.project}.`);
    const way = h("div.actions", button(`Go on in ${project}`, () => attempt()));
    fill(
      otherTab,
      project && notice("warning", `This browser has since signed in to the project ${project}`, left, way),
    );
  }

  tabs.onmessage = () => otherTab.isConnected && offerOtherSession();
  if (scope.project) offerOtherSession();

  return h(
    "main.gate",
    brand("/"),
    h(
      "form.card",
      { onsubmit },
      h("h1", "Sign in"),
      scope.project && h("p", "This tab's session has ended. Any form that you began is kept."),
      h("p.muted", "Open the link that ", h("code", "seqwarp serve"), " printed, or paste a key."),
      otherTab,
      alerts,
      h("div.field", h("label", { for: "key" }, "API key"), key),
      h("button.button.primary", "Sign in"),
    ),
    h("a.muted", { href: "/docs" }, "API reference"),
  );
}
