// The review queue's part for classification.
import { call } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { counted, percent } from "../../parts/format.js";
import { badge, suggesting, text } from "../../parts/widgets.js";

export const labelling = {
  async suggest(model, groups, signal) {
    // Naming the version keeps these requests from being counted again.
    const common = { model: model.name, version: model.live_version, top_k: 3 };
    const requests = groups.map((group) => ({ text: group.requests[0].text, ...common }));
    // A busy model leaves the suggestions that were stored with the requests.
    const replies = await call("POST", "classify", requests, { signal }).catch(() => []);
    replies.forEach(({ scores }, at) => (groups[at].suggestions = scores));
  },

  offers({ suggestions }) {
    const words = ({ label, score }) => [text(label), h("span", { class: "muted" }, percent(score))];
    return suggestions.map((one) => [words(one), decisionFor(one.label)]);
  },

  typing({ model: { labels } }) {
    const nodes = suggesting(labels, { placeholder: "Another label", "aria-label": "Another label" });
    return { nodes, verb: "Label", decisionFor };
  },

  why: ({ score, out_of_scope }) =>
    out_of_scope ? badge("out of scope", "warn") : badge(`${percent(score)} sure`),
};

function decisionFor(label) {
  const outcome = ({ ids, notes }) => [
    `Taught ${counted(ids.length, "text")} as `,
    text(label),
    notes.map((note) => [", but ", text(note)]),
  ];
  return { route: "review/label", fields: { label }, outcome };
}
