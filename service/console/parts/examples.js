// Shows a stored example of any kind.
import { h } from "./dom.js";
import { text } from "./widgets.js";

const CHARS_AROUND = 120;
const SHOWN_CHARS = 600;

export function exampleOf(example) {
  const lines = (first, second) => h("div", { class: "example" }, h("div", {}, text(clipped(first))), second);
  if (example.act) return lines(example.text, h("code", { class: "muted" }, text(writtenAct(example.act))));
  if (!example.answers) return lines(example.text, h("span", { class: "tag" }, text(example.label)));
  const [[answer], [start]] = [example.answers.text, example.answers.answer_start];
  const passage = answer
    ? marked(example.context, start, start + [...answer].length)
    : ["No answer in: ", text(clipped(example.context, 2 * CHARS_AROUND))];
  return lines(example.question, h("div", { class: "muted small" }, passage));
}

/** A passage around its answer. The server counts characters, where a string's indices count UTF-16 units. */
export function marked(context, start, end) {
  const characters = [...context];
  const part = (...range) => characters.slice(...range).join("");
  const before =
    start > CHARS_AROUND ? `…${part(start - CHARS_AROUND, start).replace(/^\S*(?=\s)/, "")}` : part(0, start);
  return text([before, h("mark", {}, part(start, end)), clipped(part(end), CHARS_AROUND)]);
}

/** Not inside a word: 14.50 must not be shown as 14. */
function clipped(words, length = SHOWN_CHARS) {
  if (words.length <= length) return words;
  const kept = words.slice(0, length).toWellFormed();
  return `${kept.replace(/\s\S*$/, " ")}…`;
}

function writtenAct(items) {
  const runs = [];
  for (const { intent, slot, value } of items) {
    if (runs.at(-1)?.intent !== intent) runs.push({ intent, slots: [] });
    runs.at(-1).slots.push([slot, value].filter(Boolean).join("="));
  }
  return runs.map(({ intent, slots }) => `${intent}(${slots.join("; ")})`).join(" ");
}
