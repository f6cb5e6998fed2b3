// Shows a stored example of any kind.
import { h } from "./dom.js";
import { originOf } from "./origins.js";
import { text } from "./widgets.js";

const CHARS_AROUND = 120;
const SHOWN_CHARS = 600;

/** Long texts are cut short, with a button that shows them whole. */
export function exampleOf(example, isWhole = false) {
  const whole = drawn(example, Infinity, Infinity);
  const brief = drawn(example, SHOWN_CHARS, CHARS_AROUND);
  if (isWhole || brief.textContent === whole.textContent) return whole;
  const onclick = () => {
    brief.replaceWith(Object.assign(whole, { tabIndex: -1 }));
    whole.focus();
  };
  brief.append(h("button", { class: "link", type: "button", onclick }, "Show all"));
  return brief;
}

function drawn(example, length, around) {
  const lines = (first, second) =>
    h("div", { class: "example" }, h("div", {}, text(clipped(first, length))), second);
  if (example.act) return lines(example.text, h("code", { class: "muted" }, text(writtenAct(example.act))));
  const muted = (...words) => h("div", { class: "muted small" }, words);
  if (example.passage) return lines(example.passage, muted(originOf(example)));
  if (example.tied_to)
    return lines(example.question, muted("Answered by: ", text(clipped(example.tied_to, 2 * around))));
  if (example.answer) return lines(example.question, muted(text(clipped(example.answer, length))));
  if (!example.answers) return labelled(example, length);
  if (!example.context) {
    // An evaluation's question to the documents.
    return lines(example.question, muted(text(example.answers.join(" · ") || "No answer")));
  }
  const [[answer], [start]] = [example.answers.text, example.answers.answer_start];
  const passage = answer
    ? marked(example.context, start, start + [...answer].length, around)
    : ["No answer in: ", text(clipped(example.context, 2 * around))];
  return lines(example.question, muted(passage));
}

function labelled({ text: words, label, entities = [], expecting }, length) {
  const asked = expecting && h("span", { class: "muted small" }, " expecting ", text(expecting.join(", ")));
  return h(
    "div",
    { class: "example" },
    h("div", {}, withEntities(clipped(words, length), entities)),
    h("div", {}, h("span", { class: "tag" }, text(label)), asked),
  );
}

/** A text with each entity marked and named. Entities that overlap share one mark. */
export function withEntities(words, entities) {
  const characters = [...words];
  const part = (...range) => characters.slice(...range).join("");
  const marks = [];
  for (const { entity, start, end, value } of entities.filter((one) => one.end <= characters.length)) {
    if (!marks.length || marks.at(-1).end <= start) marks.push({ start, end, names: [] });
    marks.at(-1).end = Math.max(marks.at(-1).end, end);
    marks.at(-1).names.push(value && value !== part(start, end) ? `${entity}: ${value}` : entity);
  }
  const pieces = marks.map(({ start, end, names }, at) => [
    part(marks[at - 1]?.end ?? 0, start),
    h("mark", {}, part(start, end), h("bdi", { class: "entity" }, names.join(", "))),
  ]);
  return text([pieces, part(marks.at(-1)?.end ?? 0)]);
}

/** A passage around its answer. The server counts characters, where a string's indices count UTF-16 units. */
export function marked(context, start, end, around = CHARS_AROUND) {
  const characters = [...context];
  const part = (...range) => characters.slice(...range).join("");
  const before =
    start > around ? `…${part(start - around, start).replace(/^\S*(?=\s)/, "")}` : part(0, start);
  return text([before, h("mark", {}, part(start, end)), clipped(part(end), around)]);
}

/** Not inside a word: 14.50 must not be shown as 14. */
function clipped(words, length) {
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
