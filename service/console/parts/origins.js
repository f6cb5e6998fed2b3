// The documents and FAQ entries that answers come from, or could.
import { h } from "./dom.js";
import { text } from "./widgets.js";

const [LIKELY, MOST_CANDIDATES] = [0.2, 3];

/** Takes a reply's source, or a stored passage. Only a web address is a link, since others can run a script. */
export function originOf({ kind, title, file, section, page, url }) {
  const name = title || file || url || "Untitled";
  const isLink = /^https?:\/\//i.test(url ?? "");
  return h(
    "span",
    { class: "muted small" },
    kind === "faq" && "FAQ: ",
    isLink ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text(name)) : text(name),
    [section !== name && section, page && `page ${page}`].filter(Boolean).map((part) => [" · ", text(part)]),
  );
}

/** What may answer a question, best first: the reply's likely answers, and then its nearest sources, whole. */
export function candidatesOf({ answers, neighbours }) {
  const likely = answers.filter(({ score }) => score >= LIKELY);
  const spans = likely.map(({ answer, start, source }) => {
    const words = source.kind === "faq" ? {} : { answer, answer_start: start }; // an FAQ's answer is whole
    return candidate(answer, source, { source: source.id, ...words });
  });
  const isNew = ({ id, example }) =>
    (example.passage || example.answer) && !likely.some(({ source }) => source.id === id);
  const sources = (neighbours ?? [])
    .filter(isNew)
    .map(({ id, example }) =>
      example.passage
        ? candidate(example.passage, example, { source: id })
        : candidate(example.answer, { kind: "faq", title: example.question }, { source: id }),
    );
  return [...spans, ...sources].slice(0, MOST_CANDIDATES);
}

/** `words` are for a button, which can hold no link, and `fields` teach it. */
function candidate(answer, origin, fields) {
  const shown = h("span", { class: "clamped" }, text(answer));
  return {
    answer,
    fields,
    words: h("span", { class: "candidate" }, shown, originOf({ ...origin, url: null })),
  };
}
