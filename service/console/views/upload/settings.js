// The form that says what task an upload becomes.
import { ownModels } from "../../parts/access.js";
import { fill, h } from "../../parts/dom.js";
import { KINDS } from "../../parts/format.js";
import { field, options, select, suggesting } from "../../parts/widgets.js";

const MODES = [
  ["add", "Are added"],
  ["replace", "Replace a domain"],
];
const STAGES = [
  ["", "As the server is set"],
  ["false", "Goes live"],
  ["true", "Waits to be promoted"],
];

export function settingsForm(models, query) {
  const code = (name, placeholder) => h("input", { name, placeholder, class: "code", spellcheck: "false" });
  const own = ownModels();
  const [model, modelList] = own
    ? [
        select(
          own.map((one) => [one, one]),
          query.get("model"),
          { name: "model" },
        ),
      ]
    : suggesting(
        models.map(({ name }) => name),
        { name: "model", value: query.get("model") },
      );
  const mode = select(MODES, query.has("replace") ? "replace" : "add", { name: "mode" });
  const [name, domain] = [h("input", { name: "name" }), h("select", { name: "name", required: true })];
  const [naming, choosing] = [
    field("Name", name, "Use a name again to add to that domain."),
    field("Domain to replace", domain),
  ];
  const more = [
    field("Kind", select([["", "Tell from the rows"], ...Object.entries(KINDS)], "", { name: "kind" })),
    field("Encoding", code("encoding", "windows-1250"), "If letters look wrong."),
    field("Columns", code("columns", "text=Comment,label=Topic")),
    field("A version that passes the gate", select(STAGES, "", { name: "stage" })),
    field("Options", code("options", '{"backbone": "sclstm"}'), "As JSON."),
  ];
  const form = h(
    "form",
    { class: "stack", onchange: () => draw(), onsubmit: (event) => event.preventDefault() },
    field("Model", model, !own && "A new name makes a new model."),
    modelList,
    field("These rows", mode),
    naming,
    choosing,
    h("details", {}, h("summary", {}, "More"), h("div", { class: "stack" }, more)),
  );
  const isReplacing = () => mode.value === "replace";

  function draw(chosen = domain.value) {
    const { domains = [] } =
      models.find((one) => one.name === (model.value.trim() || model.placeholder)) ?? {};
    const choices = [
      ["", domains.length ? "Choose one" : "This model has none"],
      ...domains.map((one) => [one, one]),
    ];
    fill(domain, options(choices, chosen));
    name.disabled = naming.hidden = isReplacing();
    domain.disabled = choosing.hidden = !isReplacing();
  }

  draw(query.get("replace"));
  const valuesOf = (...names) => names.map((one) => form.elements[one].value);
  return {
    form,
    isReplacing,
    /** Changes whenever a check could come out otherwise. */
    signature: () =>
      JSON.stringify([
        valuesOf("kind", "columns", "encoding", "options"),
        isReplacing() && [model.value, domain.value],
      ]),
    follow(preview) {
      if (!isReplacing()) name.placeholder = preview.name;
      if (!model.value) model.placeholder = preview.model;
      draw();
    },
    clearFileFields() {
      for (const control of [name, ...["kind", "columns", "encoding"].map((one) => form.elements[one])])
        control.value = "";
    },
  };
}
