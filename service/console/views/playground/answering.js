// The playground's part for question answering.
import { h } from "../../parts/dom.js";
import { marked } from "../../parts/examples.js";
import { spanPicker } from "../../parts/spans.js";
import { card, field, text } from "../../parts/widgets.js";
import { isSameText } from "./correcting.js";
import { sourcedAnswer, sourcedCorrections } from "./documents.js";
import { scoreBars } from "./evidence.js";

export const answering = {
  route: "answer",
  verb: "Answer",
  extras: { explain: true, top_k: 3 },

  inputs() {
    return [
      field(
        "Question",
        h("input", { name: "question", required: true, placeholder: "What does the sauna cost?" }),
      ),
      field(
        "Passage",
        h("textarea", { name: "context", rows: 2 }),
        "Leave it empty to search the model's documents.",
      ),
    ];
  },

  request: ({ question, context }) => (context.trim() ? { question, context } : { question }),

  show(reply, { context }) {
    if (!context) return sourcedAnswer(reply);
    const { answer, start, end, no_answer, answers } = reply;
    return [
      h("p", { class: "reply" }, no_answer ? h("em", {}, "The passage has no answer") : text(answer)),
      !no_answer && h("p", { class: "muted" }, marked(context, start, end)),
      scoreBars(answers.map((span) => [span.answer, span.score])),
    ];
  },

  corrections({ model, request, replies }, { offers, typed }) {
    if (!request.context) return sourcedCorrections({ model, replies }, { offers, typed });
    const spans = new Map(
      replies.flatMap(({ answers }) => answers.map((span) => [`${span.start}-${span.end}`, span])),
    );
    const fieldsOf = (words, start) => ({ answers: { text: [words], answer_start: [start] } });
    const choices = [...spans.values()].map(({ answer, start }) => [text(answer), fieldsOf(answer, start)]);
    const picker = spanPicker(request.context);
    return card(
      "Correct it",
      { summary: "Pick the right answer. This question over this passage gets it outright." },
      offers([...choices, [h("em", {}, "No answer"), { answers: { text: [] } }]]),
      typed("Other words from the passage", picker.nodes, () =>
        fieldsOf(picker.span().text, picker.span().start),
      ),
    );
  },

  isStored({ question, context, answers }, reply) {
    const [answer = "", start = reply.start] = [answers?.text?.[0], answers?.answer_start?.[0]];
    const says = ({ example }) =>
      example?.context === context &&
      isSameText(example.question, question) &&
      (example.answers.text[0] ?? "") === answer;
    return (
      Boolean(context) && reply.answer === answer && reply.start === start && reply.neighbours?.some(says)
    );
  },
};
