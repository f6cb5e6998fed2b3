// Shows the JSON Schemas of an OpenAPI description as tables of fields.
import { h } from "./dom.js";
import { row, table } from "./widgets.js";

const MAX_DEPTH = 3;

/** Descriptions set names in backticks. */
export function prose(words = "") {
  return words.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

export function schemaReader(description) {
  const resolved = ({ $ref, ...own } = {}) =>
    $ref
      ? {
          ...$ref
            .split("/")
            .slice(1)
            .reduce((node, name) => node?.[name], description),
          ...own,
        }
      : own;
  const variants = (given) => {
    const schema = resolved(given);
    return (schema.anyOf ?? schema.oneOf)?.flatMap(variants) ?? [schema];
  };

  function typeOf(schema) {
    const names = variants(schema).flatMap((one) => {
      if (one.enum || "const" in one) return (one.enum ?? [one.const]).map((value) => JSON.stringify(value));
      return one.type === "array"
        ? `[${typeOf(one.items)}]`
        : one.format === "binary"
          ? "file"
          : (one.type ?? "any");
    });
    return [...new Set(names)].join(" | ");
  }

  /** A row for each field, and for the fields inside it. */
  function fields(schema, prefix = "", depth = 1) {
    const all = variants(schema);
    const record = all.find((one) => one.properties);
    const list = all.find((one) => one.items);
    if (depth > MAX_DEPTH) return [];
    if (!record) return list ? fields(list.items, prefix.replace(/\.$/, "[]."), depth) : [];
    const isRequired = (name) => record.required?.includes(name) ?? false;
    const entries = Object.entries(record.properties).sort(
      ([one], [other]) => isRequired(other) - isRequired(one),
    );
    return entries.flatMap(([name, inner]) => [
      fieldRow(prefix + name, inner, isRequired(name)),
      ...fields(inner, `${prefix}${name}.`, depth + 1),
    ]);
  }

  function fieldRow(name, schema, isRequired, notes = schema.description) {
    const sample = (words, value) =>
      (value ?? null) !== null && h("div", {}, words, h("code", {}, JSON.stringify(value)));
    return row(
      [h("code", {}, name), isRequired && h("span", { class: "muted small" }, " required")],
      h("code", { class: "muted" }, typeOf(schema)),
      [prose(notes), sample("Default: ", schema.default), sample("Example: ", schema.examples?.[0])],
    );
  }

  const fieldTable = (rows) =>
    rows.length > 0 && table("Fields", ["Name", "Type", "Notes"], rows, { class: "wide thirds" });
  return {
    resolved,

    parameters: (list) =>
      fieldTable(
        list.map((one) =>
          fieldRow(one.name, one.schema, one.required, `In the ${one.in}. ${one.description ?? ""}`),
        ),
      ),

    described({ schema, example, examples = {} }) {
      const samples = [
        example,
        ...Object.values(examples).map((one) => one.value),
        ...(resolved(schema).examples ?? []),
      ];
      const shape = typeOf(schema);
      return [
        !["object", "any"].includes(shape) && h("code", { class: "muted" }, shape),
        fieldTable(fields(schema)),
        samples.filter(Boolean).map((sample) => h("pre", {}, JSON.stringify(sample, null, 2))),
      ];
    },
  };
}
