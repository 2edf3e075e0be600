// A click is for what the user saw, though pages change under the pointer.

const SETTLING_MILLISECONDS = 600;

/** What a button or link does, and to which row. The element itself may be made anew between two clicks. */
function meaning(target) {
  const control = target.closest("button, a");
  return control && [control.ariaLabel ?? control.textContent, control.closest("[data-key]")?.dataset.key].join("\n");
}

/** The rest of a double click counts only where it means the same as the first, as on a pager's Next. */
export function guardDoubleClicks() {
  let first;
  addEventListener("click", (event) => {
    const meant = meaning(event.target);
    if (event.detail === 1) first = meant;
    if (event.detail > 1 && meant && meant !== first) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, { capture: true });
}

/** For a row that has moved: its buttons take no click until the user can have seen that. */
export function steady(row) {
  for (const button of row.querySelectorAll("button")) {
    button.animate({ pointerEvents: ["none", "none"], opacity: [0.3, 1] }, SETTLING_MILLISECONDS);
  }
}
