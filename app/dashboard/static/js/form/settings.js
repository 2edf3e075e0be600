// A form's parameters, name, labels and device. The server checks the parameters as they are typed.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { afterTyping } from "../core/live.js";
import { capital, label, plain } from "../core/text.js";
import { card, fold, select } from "../widgets/basics.js";
import { field } from "./field.js";
import { labelsField } from "./labels.js";
import { changedParams, paramField } from "./params.js";

const DEVICES = [
  ["auto", "A GPU, if there is one"],
  ["gpu", "GPU"],
  ["cpu", "CPU"],
];

/** What the dashboard needs to show each alignment letter by letter. A kind that decides for itself is left to. */
export const preferredParams = (kind) =>
  kind.params.properties.keep_letters?.default === false ? { keep_letters: true } : {};

export function settingsFields(kind, { params = preferredParams(kind), metadata = {}, requested_device: requested }) {
  const schemas = kind.params.properties;
  const own = new Map(Object.entries(schemas).map(([name, schema]) => [name, paramField(name, schema, params[name])]));
  const { name: givenName, ...givenLabels } = metadata;
  const name = field(
    "Name",
    "Optional. Lists show it.",
    h("input", { value: plain(givenName ?? ""), autocomplete: "off" }),
  );
  const labels = labelsField(givenLabels);
  const device = field("Device", "The result is the same on each.", select(DEVICES, requested, {}));
  const together = h("div.errors", { role: "alert" });

  const readParams = () =>
    changedParams(kind, Object.fromEntries([...own].map(([param, { value }]) => [param, value()])));

  function read() {
    const all = { ...labels.read(), ...(name.control.value.trim() && { name: name.control.value.trim() }) };
    return {
      params: readParams(),
      ...(Object.keys(all).length > 0 && { metadata: all }),
      ...(device.control.value !== "auto" && { device: device.control.value }),
    };
  }

  /** `report=first` as the form shows it. */
  const inWords = (message) =>
    message.replace(/\b([a-z_]+)(?:=(\w+))?/g, (whole, param, value) => {
      if (!own.has(param) || !(value || param.includes("_"))) return whole;
      const choice = { true: "on", false: "off" }[value] ?? value;
      return `“${label(param, schemas[param])}”${choice ? ` set to ${choice}` : ""}`;
    });

  const paramFields = {
    ...Object.fromEntries([...own].map(([param, each]) => [`params.${param}`, each])),
    params: { complain: (messages) => fill(together, messages.map((message) => h("p", capital(inWords(message))))) },
  };

  async function faults() {
    const { errors } = await post(`/v1/kinds/${kind.name}/check`, readParams());
    return labels.fault() ? [...errors, { field: "metadata", detail: labels.fault() }] : errors;
  }

  const check = afterTyping(async () => {
    const typed = () => JSON.stringify(readParams());
    const asked = typed();
    const found = await faults().catch(() => []); // Run asks again
    if (typed() !== asked) return;
    for (const [key, each] of Object.entries(paramFields)) {
      each.complain(found.filter((fault) => fault.field === key).map(({ detail }) => detail));
    }
  });

  const grid = (group) => h("div.fields.grid", { oninput: check }, group.map(({ element }) => element));
  const main = [...kind.main_params.map((param) => own.get(param)), name];
  const advanced = fold("Advanced settings", grid([...own.values(), device].filter((each) => !main.includes(each))));
  const changed = Object.keys(readParams());
  advanced.open = device.control.value !== "auto" || changed.some((param) => !kind.main_params.includes(param));
  if (changed.length) check();

  return {
    element: card("Settings", null, grid(main), together, h("div.fields", labels.element), advanced),
    fields: { ...paramFields, metadata: labels, device },
    read,
    faults,
  };
}
