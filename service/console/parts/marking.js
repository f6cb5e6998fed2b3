// Lets the operator mark the entities in a text.
import { fill, h } from "./dom.js";
import { withEntities } from "./examples.js";
import { action, field, suggesting, text } from "./widgets.js";

/** Gives the `nodes` of an editor that starts from `found`, and the `entities()` that it holds. */
export function marking(words, found, names) {
  const characters = [...words];
  const covered = ({ start, end }) => characters.slice(start, end).join("");
  let entities = found.map(({ entity, start, end, value }) => ({ entity, start, end, value }));

  const [errors, shown] = [h("div"), h("p")];
  const list = h("div", { class: "row" });
  const source = h("input", { readonly: true, value: words });
  const [name, suggestions] = suggesting(names, { required: true });
  const value = h("input");

  function draw() {
    entities.sort((one, other) => one.start - other.start);
    fill(shown, withEntities(words, entities));
    fill(list, entities.map(remover));
  }

  function remover(entity) {
    const onclick = () => {
      entities = entities.filter((one) => one !== entity);
      draw();
      source.focus();
    };
    return h("button", { class: "quiet", onclick }, "Unmark ", text(`${covered(entity)} (${entity.entity})`));
  }

  function mark() {
    // The server counts characters, where a selection counts UTF-16 units.
    const count = (units) => [...words.slice(0, units)].length;
    const selected = words.slice(source.selectionStart, source.selectionEnd);
    if (!selected.trim()) throw Object.assign(new Error("select the entity's words first"), { status: 422 });
    const start = count(source.selectionEnd - selected.trimStart().length);
    const end = count(source.selectionStart + selected.trimEnd().length);
    entities = entities.filter((one) => one.end <= start || end <= one.start);
    entities.push({ entity: name.value.trim(), start, end, value: value.value || undefined });
    [name.value, value.value] = ["", ""];
    draw();
  }

  const form = h(
    "form",
    { class: "stack tight", onsubmit: action(errors, mark) },
    field("Select the words", source),
    h(
      "div",
      { class: "columns" },
      field("Entity", name),
      suggestions,
      field("Canonical value, if it differs", value),
    ),
    h("div", { class: "row" }, h("button", {}, "Mark")),
  );
  draw();
  return { nodes: [shown, list, form, errors], entities: () => entities };
}
