// The playground's part for generation.
import { h } from "../../parts/dom.js";
import { percent } from "../../parts/format.js";
import { SOURCES } from "../../parts/sources.js";
import { badge, card, field, row, suggesting, table, text } from "../../parts/widgets.js";

export const generating = {
  route: "generate",
  verb: "Generate",
  extras: { n: 4, explain: true },

  inputs(model) {
    const placeholder = "inform(name=Alder Inn; price=£92.50) request(day)";
    const act = h("input", { name: "act", class: "code", required: true, placeholder });
    const [domain, list] = suggesting(model.domains, { name: "domain" });
    return h(
      "div",
      { class: "columns leading" },
      field("Act", act),
      field("Domain (optional)", domain),
      list,
    );
  },

  show({ text: wording, source, alternatives, explanation }) {
    const [tone, meaning] = SOURCES[source] ?? ["", ""];
    const other = (one) => h("li", { class: "spread" }, text(one.text), badge(one.source));
    return [
      h("p", { class: "reply" }, text(wording)),
      h("p", { class: "muted small" }, badge(source, tone), " ", meaning),
      alternatives.length > 0 && [
        h("h3", {}, "Other wordings"),
        h("ul", { class: "entries" }, alternatives.map(other)),
      ],
      explanation && verification(explanation),
    ];
  },

  corrections({ replies: [first, ...others] }, { offers, typed }) {
    const wordings = new Set([...(first?.alternatives ?? []), ...others].map((one) => one.text));
    wordings.delete(first?.text);
    return card(
      "Correct it",
      {
        summary:
          "Pick or write the wording you want. It will serve every act of this shape, with any values.",
      },
      offers([...wordings].map((wording) => [text(wording), { text: wording }])),
      typed("Your wording", [h("input", { required: true, value: first?.text })], (wording) => ({
        text: wording,
      })),
    );
  },
};

function verification({ items, refused = [] }) {
  const item = ({ intent, slot, treatment, confidence }) =>
    row(
      h("code", {}, text(`${intent}(${slot ?? ""})`)),
      treatment,
      confidence === null ? badge("plain wording", "warn") : percent(confidence),
    );
  const refusal = ({ template, source, reason }) =>
    h(
      "li",
      {},
      h("div", { class: "spread" }, text(template), badge(source)),
      h("p", { class: "muted small sentence" }, text(reason)),
    );
  return [
    h("h3", {}, "What the verifier found"),
    table("Items", ["Item", "Value", "Confidence"], items.map(item)),
    refused.length > 0 && [
      h("h3", {}, "Refused"),
      h("ul", { class: "entries", "aria-label": "Refused wordings" }, refused.map(refusal)),
    ],
  ];
}
