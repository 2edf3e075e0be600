// JSON Schemas as lists of fields.

import { h } from "../core/dom.js";
import { prose } from "../core/text.js";
import { fold } from "../widgets/basics.js";

const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<" };

export class Schemas {
  constructor(named) {
    this.named = named;
  }

  describe(schema = {}) {
    const { properties, required = [] } = this.#object(schema) ?? {};
    if (!properties) return h("p.muted", schema.type ? this.#type(schema) : "It has no fixed fields.");
    return this.list(
      Object.entries(properties).map(([name, each]) => ({ name, schema: each, required: required.includes(name) })),
    );
  }

  list(fields) {
    return h(
      "dl.schema",
      fields.map((field) => this.#field(field)),
    );
  }

  #field({ name, schema, required, note, description = schema.description }) {
    const byDefault = (schema.default ?? null) !== null && `default ${JSON.stringify(schema.default)}`;
    const traits = [this.#type(schema), note, required && "required", byDefault].filter(Boolean).join(" · ");
    const inner = this.#object(schema) && fold("Fields");
    // Drawn when opened, since a schema may hold itself.
    inner?.addEventListener("toggle", () => inner.lastChild.append(this.describe(schema)), { once: true });
    return h(
      "div",
      h("dt", h("code", name)),
      h("dd", h("small", traits), description && h("p", prose(description)), inner),
    );
  }

  /** The object with fields that a schema is, may be, or is a list of. */
  #object(schema) {
    const own = this.#resolve(schema);
    if (own.properties) return own;
    if (schema.$ref) return undefined;
    return [...(own.anyOf ?? []), own.items, own.additionalProperties]
      .filter(Boolean)
      .map((each) => this.#object(each))
      .find(Boolean);
  }

  #type(schema) {
    const own = this.#resolve(schema);
    if (own.enum) return own.enum.join(" | ");
    if (own.anyOf && !schema.$ref) return own.anyOf.map((each) => this.#type(each)).join(" or ");
    if (own.items) return `list of ${this.#type(own.items)}`;
    const bounds = Object.entries(BOUNDS)
      .filter(([name]) => name in own)
      .map(([name, sign]) => ` ${sign} ${own[name]}`);
    return (own.const ?? own.format ?? own.type ?? "anything") + bounds.join(",");
  }

  #resolve(schema) {
    return schema.$ref ? this.named[schema.$ref.split("/").pop()] : schema;
  }
}
