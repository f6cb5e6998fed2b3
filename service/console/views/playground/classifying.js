// The playground's part for classification.
import { h } from "../../parts/dom.js";
import { withEntities } from "../../parts/examples.js";
import { percent } from "../../parts/format.js";
import { marking } from "../../parts/marking.js";
import { badge, card, field, row, suggesting, table, text } from "../../parts/widgets.js";
import { isSameText } from "./correcting.js";
import { scoreBars } from "./evidence.js";

export const classifying = {
  route: "classify",
  verb: "Classify",
  extras: { explain: true },

  inputs() {
    return [
      field("Text", h("input", { name: "text", required: true, placeholder: "My parcel hasn't arrived" })),
      field(
        "Expecting",
        h("input", { name: "expecting" }),
        "The entities that the bot has just asked for, if any, with commas between them.",
      ),
    ];
  },

  request(fields) {
    const expecting = fields.expecting.split(",").map((name) => name.trim());
    return { text: fields.text, expecting: expecting.filter(Boolean) };
  },

  show({ label, scores, out_of_scope, entities }, request) {
    const rows = entities.map((one) => row(text(one.entity), text(one.value), percent(one.score)));
    return [
      h("p", { class: "reply" }, text(label)),
      out_of_scope &&
        h("p", { class: "muted small" }, badge("out of scope", "warn"), " It is unlike what was taught."),
      scoreBars(scores.map((one) => [one.label, one.score])),
      rows.length > 0 && [
        h("p", {}, withEntities(request.text, entities)),
        table("Entities", ["Entity", "Value", "Score"], rows),
      ],
    ];
  },

  corrections({ model, versions, request, replies }, { offers, typed }) {
    const labels = new Set(replies.flatMap(({ scores }) => scores.map((one) => one.label)));
    const labelling = card(
      "Correct it",
      { summary: "Pick the right label. This text gets it outright, and texts like it lean that way." },
      offers([...labels].map((label) => [text(label), { label }])),
      typed("Another label, or a new one", suggesting(model.labels, { required: true }), (label) => ({
        label,
      })),
    );
    return [labelling, replies.length > 0 && entitiesCard(replies[0], request, versions, offers)];
  },

  isStored({ text: words, label, expecting, entities }, reply) {
    const says = ({ example }) => example?.label === label && isSameText(example.text, words);
    return !entities && !expecting.length && reply.label === label && reply.neighbours?.some(says);
  },
};

function entitiesCard({ label, entities }, request, versions, offers) {
  const names = new Set(versions.flatMap(({ report }) => Object.keys(report.training.entities ?? {})));
  const editor = marking(request.text, entities, [...names]);
  return card(
    "Mark its entities",
    { summary: "This message gets them outright, and their words are found in other messages too." },
    editor.nodes,
    offers([[["Save with the label ", text(label)], () => ({ label, entities: editor.entities() })]]),
  );
}
