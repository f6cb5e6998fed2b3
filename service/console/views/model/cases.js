// The examples that every new version of a model must get right.
import { isAdmin } from "../../parts/access.js";
import { call, getAll, path } from "../../parts/api.js";
import { ask, toast } from "../../parts/dialog.js";
import { h } from "../../parts/dom.js";
import { exampleOf } from "../../parts/examples.js";
import { action, card, empty, field, suggesting } from "../../parts/widgets.js";

const input = (name, attributes) => h("input", { name, required: true, ...attributes });
const FIELDS = {
  classification({ labels }) {
    const [label, list] = suggesting(labels, { name: "label", required: true });
    return [field("Text", input("text")), field("Label", label), list];
  },
  generation: () => [field("Act", input("act", { class: "code" })), field("A right wording", input("text"))],
  qa: () => [
    field("Question", input("question")),
    field("Answer", input("answers", { required: false }), "Leave it empty if the passage has none."),
    field("Passage", h("textarea", { name: "context", rows: 1 }), "Leave it empty to test the documents."),
  ],
};

export async function casesTab({ model, refresh }) {
  const address = path`models/${model.name}/cases`;
  const cases = await getAll(address);
  const errors = h("div");

  const entry = ({ id, example }) => {
    const remove = async () => {
      const content = h("div", { class: "notice" }, exampleOf(example));
      if (!(await ask("Remove this case?", content, "Remove", { isDangerous: true }))) return;
      await call("DELETE", `${address}/${id}`);
      refresh();
    };
    const attributes = { class: "quiet", "aria-label": `Remove case ${id}`, onclick: action(errors, remove) };
    const about = h(
      "div",
      { class: "row end muted small" },
      `#${id}`,
      isAdmin() && h("button", attributes, "Remove"),
    );
    return h("li", { class: "heading" }, exampleOf(example), about);
  };
  const add = async () => {
    const example = Object.fromEntries(new FormData(form));
    if (!example.context?.trim()) delete example.context;
    const { ids } = await call("POST", address, { examples: [example] });
    toast(`Case ${ids[0]} is added. The next version must get it right.`);
    await refresh({ moveFocus: false });
    document.querySelector("main form [name]")?.focus();
  };
  const form = h(
    "form",
    { class: "stack", onsubmit: action(errors, add) },
    h("div", { class: "columns leading" }, FIELDS[model.kind](model)),
    h("div", { class: "row" }, h("button", {}, "Add the case")),
  );
  const list = cases.length
    ? h("ol", { class: "entries", "aria-label": "Cases" }, cases.toReversed().map(entry))
    : empty("No cases yet", "Add the requests that you can't afford to get wrong.");
  const summary = "A new version that gets one wrong is rejected. A case is tested, and not learned.";
  return card("Must-pass cases", { summary }, isAdmin() && form, errors, list);
}
