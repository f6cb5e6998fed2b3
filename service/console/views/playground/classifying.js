// The playground's part for classification.
import { h } from "../../parts/dom.js";
import { badge, field, suggesting, text } from "../../parts/widgets.js";
import { scoreBars } from "./evidence.js";

export const classifying = {
  route: "classify",
  verb: "Classify",
  extras: { explain: true },

  inputs() {
    return field(
      "Text",
      h("input", { name: "text", required: true, placeholder: "My parcel hasn't arrived" }),
    );
  },

  show({ label, scores, out_of_scope }) {
    return [
      h("p", { class: "reply" }, text(label)),
      out_of_scope &&
        h("p", { class: "muted small" }, badge("out of scope", "warn"), " It is unlike what was taught."),
      scoreBars(scores.map((one) => [one.label, one.score])),
    ];
  },

  corrections(replies, model) {
    const labels = new Set(replies.flatMap(({ scores }) => scores.map((one) => one.label)));
    return {
      summary: "Pick the right label. This text gets it outright, and texts like it lean that way.",
      offers: [...labels].map((label) => [text(label), { label }]),
      label: "Another label, or a new one",
      input: { nodes: suggesting(model.labels, { required: true }), fields: (label) => ({ label }) },
    };
  },
};
