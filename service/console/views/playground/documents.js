// The playground's part for a question with no passage, which the model's documents answer.
import { get } from "../../parts/api.js";
import { fill, h } from "../../parts/dom.js";
import { exampleOf, marked } from "../../parts/examples.js";
import { percent } from "../../parts/format.js";
import { noteOf } from "../../parts/notes.js";
import { candidatesOf, originOf } from "../../parts/origins.js";
import { spanPicker } from "../../parts/spans.js";
import { action, badge, card, field, notice, text } from "../../parts/widgets.js";

const [CHARS_AROUND, MOST_SEARCHED, MOST_FOUND] = [600, 100, 5];

export function sourcedAnswer({ answer, score, start, end, source, taught_by, notes }) {
  const caveats = notes.map((note) => notice("warn sentence", noteOf(note)));
  if (!source) return [h("p", { class: "reply" }, h("em", {}, "The documents have no answer")), caveats];
  const isWhole = source.kind === "faq";
  const how = taught_by
    ? h("a", { href: `#/memory/${taught_by}` }, badge("taught", "info"))
    : badge(`${percent(score)} sure`);
  return [
    h("p", { class: isWhole ? "reply whole" : "reply" }, text(answer)),
    h(
      "figure",
      { class: "source stack tight" },
      !isWhole && h("blockquote", {}, marked(source.passage, start, end, CHARS_AROUND)),
      h("figcaption", { class: "spread" }, originOf(source), how),
    ),
    caveats,
  ];
}

export function sourcedCorrections({ model, replies }, { offers, typed }) {
  const distinct = new Map(replies.flatMap(candidatesOf).map((one) => [JSON.stringify(one.fields), one]));
  const { source } = replies[0] ?? {};
  const wrong = source && [
    [h("em", {}, "That source does not answer it"), { source: source.id, answers: [] }],
  ];
  const wordsOf = (id, passage, label) => {
    const picker = spanPicker(passage);
    return typed(label, picker.nodes, () => ({
      source: id,
      answer: picker.span().text,
      answer_start: picker.span().start,
    }));
  };
  const written = h("input", { required: true, autocomplete: "off" });
  return [
    card(
      "Correct it",
      { summary: "Pick the right answer. This question gets it at once, and so do its paraphrases." },
      offers([...[...distinct.values()].map(({ words, fields }) => [words, fields]), ...(wrong || [])]),
      source?.kind === "document" && wordsOf(source.id, source.passage, "Other words from that passage"),
      typed("Or write the answer, as a new FAQ entry", [written], (answer) => ({ answer })),
    ),
    finder(model, offers, wordsOf),
  ];
}

function finder(model, offers, wordsOf) {
  const [errors, found] = [h("div"), h("ol", { class: "entries", "aria-label": "Sources found" })];
  const input = h("input", { type: "search", required: true });
  const entry = ({ id, example }) =>
    h(
      "li",
      { class: "stack tight" },
      exampleOf(example, true),
      example.passage
        ? wordsOf(id, example.passage, "The words that answer it")
        : offers([["Answer with this entry", { source: id }]]),
    );
  const search = async () => {
    const { items } = await get("memory", { model: model.name, q: input.value, limit: MOST_SEARCHED });
    const sources = items.filter(
      ({ example, in_use }) => in_use !== false && (example.passage || example.answer),
    );
    fill(found, sources.slice(0, MOST_FOUND).map(entry));
    if (!sources.length) fill(errors, notice("", "No passage or FAQ entry has that phrase."));
  };
  const form = h(
    "form",
    { class: "inline", onsubmit: action(errors, search) },
    field("A phrase in the right source", input),
    h("button", {}, "Find"),
  );
  return card("Point to another source", {}, form, errors, found);
}
