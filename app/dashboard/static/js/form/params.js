// A field for each of a kind's parameters, from its JSON Schema. Values stay text: the server converts and checks them.

import { h } from "../core/dom.js";
import { label, whenSet } from "../core/text.js";
import { select } from "../widgets/basics.js";
import { field } from "./field.js";

export function paramField(name, schema, initial = schema.default) {
  const control = controlFor(whenSet(schema), initial);
  const typed = () => (whenSet(schema).type === "integer" ? withoutCommas(control.value.trim()) : control.value.trim());
  const value = () => (control.type === "checkbox" ? control.checked : typed() || schema.default);
  return { ...field(label(name, schema), schema.description, control), value };
}

/** Pages print 1,500, so that is what gets typed. */
const withoutCommas = (text) => (/^[1-9]\d{0,2}(,\d{3})+$/.test(text) ? text.replaceAll(",", "") : text);

function controlFor(schema, initial) {
  const isBoolean = schema.type === "boolean";
  if (isBoolean && schema.default !== null) return h("input", { type: "checkbox", checked: initial });
  const choices = isBoolean ? ["true", "false"] : schema.enum;
  if (!choices) return h("input", { value: initial, placeholder: schema.default ?? "Unset", autocomplete: "off" });
  const options = choices.map((value) => [`${value}`, value]);
  return select(schema.default === null ? [["", "Unset"], ...options] : options, `${initial ?? ""}`, {});
}

/** Those that differ from their defaults. */
export const changedParams = (kind, params) =>
  Object.fromEntries(
    Object.entries(params).filter(([name, value]) => `${value}` !== `${kind.params.properties[name].default}`),
  );
