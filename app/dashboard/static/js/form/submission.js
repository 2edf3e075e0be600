// What the forms for a job and for a batch share: settings, the curl line, sending, and errors beside their fields.

import { go } from "../core/address.js";
import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plain } from "../core/text.js";
import { card, copyable, failure, fold, select } from "../widgets/basics.js";
import { dialog } from "../widgets/dialog.js";
import { field } from "./field.js";
import { changedParams, paramField } from "./params.js";

const DEVICES = [
  ["auto", "A GPU, if there is one"],
  ["gpu", "GPU"],
  ["cpu", "CPU"],
];

/** What the dashboard needs to show each alignment letter by letter. A kind that decides for itself is left to. */
const PREFERRED = { keep_letters: true };

/**
 * `inputs` are the fields for files, each under its place in the request, such as `inputs.reads`.
 * `missing()` lists those that need a file, `body()` is their part of the request, and `curl(fields)` the command.
 */
export function submissionForm(page, { sort, kind, path, inputs, tools, initial, missing, body, curl }) {
  const settings = settingsFields(kind, initial);
  const fields = new Map(Object.entries({ ...inputs, ...settings.fields }));
  const [command, trouble] = [h("div"), h("div")];
  const run = h("button.button.primary.large", `Run ${sort.noun}`);
  let attempt;

  function changed() {
    const { params, ...options } = settings.read();
    fill(command, copyable(curl({ ...params, ...options })));
    // Pressing Run again after a lost answer must not make a second job.
    attempt = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  }

  function complain(error) {
    // The user need not stay on the form while its files arrive.
    if (page.signal.aborted) return dialog(`Your ${sort.noun} did not start`, failure(error));
    const owner = (place) => [...fields.keys()].find((key) => `${place}.`.startsWith(`${key}.`));
    const faults = Map.groupBy(error?.errors ?? [], (fault) => owner(fault.field));
    for (const [key, each] of fields) each.complain((faults.get(key) ?? []).map(({ detail }) => detail));
    const others = faults.size ? (faults.get(undefined) ?? []).map(({ detail }) => new Error(detail)) : [error];
    fill(
      trouble,
      others.map((other) => other && failure(other)),
    );
    form.querySelector("[aria-invalid=true]")?.focus();
  }

  async function send() {
    const filesOf = ({ files = [] }) => [...files];
    const unfinished = () => Object.values(inputs).flatMap((input) => filesOf(input).filter(({ id }) => !id));
    const broken = () => Object.keys(inputs).filter((key) => filesOf(inputs[key]).some(({ error }) => error));
    const faults = () => [
      ...missing().map((key) => ({ field: key, detail: "Add a file." })),
      ...broken().map((key) => ({ field: key, detail: "Remove the file that failed." })),
    ];
    while (!faults().length && unfinished().length) {
      fill(run, "Runs once uploaded…");
      await Promise.race(unfinished().map(({ done }) => done));
    }
    if (faults().length) return complain({ message: "a file did not arrive", errors: faults() });
    const { id } = await post(path, { ...body(), ...settings.read() }, { "Idempotency-Key": attempt });
    if (!page.signal.aborted) go(`${sort.path}/${id}`);
  }

  async function onsubmit(event) {
    event.preventDefault();
    complain(null);
    run.disabled = true;
    await send().catch(complain);
    fill(run, `Run ${sort.noun}`).disabled = false;
    if (document.activeElement === document.body) run.focus();
  }

  const form = h(
    "form.submission",
    { onsubmit, oninput: changed, novalidate: true },
    card(
      "Input",
      tools,
      h(
        "div.fields",
        Object.values(inputs).map(({ element }) => element),
      ),
    ),
    settings.element,
    h("section.card", fold(`The same ${sort.noun} with curl`, command)),
    h("footer.stack", trouble, h("div.actions", run)),
  );
  changed();
  return form;
}

function settingsFields(kind, { params = PREFERRED, metadata = {}, requested_device: requested }) {
  const entries = Object.entries(kind.params.properties).map(([name, schema]) => [
    name,
    paramField(name, schema, params === PREFERRED && schema.default === null ? null : params[name]),
  ]);
  const own = new Map(entries);
  const name = field(
    "Name",
    "Optional. Lists show it.",
    h("input", { value: metadata.name && plain(metadata.name), autocomplete: "off" }),
  );
  const device = field("Device", "The result is the same on each.", select(DEVICES, requested, {}));
  const main = [...kind.main_params.map((param) => own.get(param)), name];
  const advanced = [...own.values(), device].filter((each) => !main.includes(each));
  const grid = (group) =>
    h(
      "div.fields.grid",
      group.map(({ element }) => element),
    );

  function read() {
    const labels = { ...metadata, name: name.control.value.trim() || undefined };
    return {
      params: changedParams(kind, Object.fromEntries(entries.map(([param, { value }]) => [param, value()]))),
      ...(Object.values(labels).some((value) => value !== undefined) && { metadata: labels }),
      ...(device.control.value !== "auto" && { device: device.control.value }),
    };
  }

  return {
    element: card("Settings", null, grid(main), fold("Advanced settings", grid(advanced))),
    fields: {
      ...Object.fromEntries(entries.map(([param, each]) => [`params.${param}`, each])),
      metadata: name,
      device,
    },
    read,
  };
}
