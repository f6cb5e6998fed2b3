// The playground's part for question answering.
import { h } from "../../parts/dom.js";
import { marked } from "../../parts/examples.js";
import { field, text } from "../../parts/widgets.js";
import { scoreBars } from "./evidence.js";

export const answering = {
  route: "answer",
  verb: "Answer",
  extras: { explain: true, top_k: 3 },

  inputs() {
    const placeholder = "The sauna is open from 7 am until 9 pm, and costs £12.50 an hour.";
    return [
      field("Passage", h("textarea", { name: "context", required: true, rows: 4, placeholder })),
      field(
        "Question",
        h("input", { name: "question", required: true, placeholder: "What does the sauna cost?" }),
      ),
    ];
  },

  show({ answer, start, end, no_answer, answers }, { context }) {
    return [
      h("p", { class: "reply" }, no_answer ? h("em", {}, "The passage has no answer") : text(answer)),
      !no_answer && h("p", { class: "muted" }, marked(context, start, end)),
      scoreBars(answers.map((span) => [span.answer, span.score])),
    ];
  },

  corrections(replies) {
    const spans = new Map(
      replies.flatMap(({ answers }) => answers.map((span) => [`${span.start}-${span.end}`, span])),
    );
    const offer = ({ answer, start }) => [
      text(answer),
      { answers: { text: [answer], answer_start: [start] } },
    ];
    return {
      summary: "Pick the right answer. This question over this passage gets it outright.",
      offers: [...[...spans.values()].map(offer), [h("em", {}, "No answer"), { answers: { text: [] } }]],
      label: "Other words from the passage",
      input: { nodes: [h("input", { required: true })], fields: (typed) => ({ answers: { text: [typed] } }) },
    };
  },
};
