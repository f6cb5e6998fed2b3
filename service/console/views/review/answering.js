// The review queue's part for questions that the documents did not answer.
import { call, withQuery } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { counted } from "../../parts/format.js";
import { candidatesOf } from "../../parts/origins.js";
import { badge, text } from "../../parts/widgets.js";

const CHARS_SHOWN = 80;
const known = new WeakMap(); // for each visit to the page: the candidates, by model, version and request

export const answering = {
  /** Reading is slow, so a question is asked once for each version. */
  async suggest(model, groups, signal) {
    const cache = known.get(signal) ?? known.set(signal, new Map()).get(signal);
    const keyOf = (group) => `${model.live_version} ${group.requests[0].id}`;
    const unasked = groups.filter((group) => !cache.has(keyOf(group)));
    // Naming the version keeps these requests from being counted again.
    const common = { model: model.name, version: model.live_version, top_k: 3, explain: true };
    const requests = unasked.map((group) => ({ question: group.requests[0].text, ...common }));
    const replies = requests.length ? await call("POST", "answer", requests, { signal }).catch(() => []) : [];
    replies.forEach((reply, at) => cache.set(keyOf(unasked[at]), candidatesOf(reply)));
    for (const group of groups) group.suggestions = cache.get(keyOf(group)) ?? [];
  },

  offers: ({ suggestions }) =>
    suggestions.map(({ words, answer, fields }) => [words, decision(answer, fields)]),

  typing({ model, requests }) {
    const input = h("input", {
      placeholder: "Write the answer",
      "aria-label": "Write the answer",
      autocomplete: "off",
    });
    const href = withQuery("#/playground", { model: model.name, question: requests[0].text });
    const more = h("a", { class: "button quiet", href }, "Find its source");
    return { nodes: [input], more, verb: "Answer", decisionFor: (answer) => decision(answer, { answer }) };
  },

  why: () => badge("unanswered", "warn"),
};

function decision(answer, fields) {
  const brief = answer.length > CHARS_SHOWN ? `${answer.slice(0, CHARS_SHOWN).toWellFormed()}…` : answer;
  return {
    route: "review/answer",
    fields,
    outcome: ({ ids }) => [`Answered ${counted(ids.length, "question")} with `, text(brief)],
  };
}
