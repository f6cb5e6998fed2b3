// The playground's part for generation.
import { h } from "../../parts/dom.js";
import { badge, field, suggesting, text } from "../../parts/widgets.js";

const SOURCES = {
  memory: ["good", "A taught wording, or a stored row of the same shape."],
  model: ["info", "The network's own sentence, which passed the checks."],
  composed: ["info", "Put together from checked sentences and phrases."],
  plain: ["warn", "Built by rule, since nothing better passed the checks. It needs an example."],
};

export const generating = {
  route: "generate",
  verb: "Generate",
  extras: { n: 4 },

  inputs(query, model) {
    const placeholder = "inform(name=Alder Inn; price=£92.50) request(day)";
    const act = h("input", {
      name: "act",
      class: "code",
      required: true,
      placeholder,
      value: query.get("act"),
    });
    const [domain, list] = suggesting(model.domains ?? [], { name: "domain", value: query.get("domain") });
    return h(
      "div",
      { class: "columns leading" },
      field("Act", act),
      field("Domain (optional)", domain),
      list,
    );
  },

  show({ text: wording, source, alternatives }) {
    const [tone, meaning] = SOURCES[source] ?? ["", ""];
    const other = (one) => h("li", { class: "spread" }, text(one.text), badge(one.source));
    return [
      h("p", { class: "reply" }, text(wording)),
      h("p", { class: "muted small" }, badge(source, tone), " ", meaning),
      alternatives.length > 0 && [
        h("h3", {}, "Other wordings"),
        h("ul", { class: "entries" }, alternatives.map(other)),
      ],
    ];
  },

  corrections([first, ...others]) {
    const wordings = new Set([...(first?.alternatives ?? []), ...others].map((one) => one.text));
    wordings.delete(first?.text);
    return {
      summary: "Pick or write the wording you want. It will serve every act of this shape, with any values.",
      offers: [...wordings].map((wording) => [text(wording), { text: wording }]),
      label: "Your wording",
      input: {
        nodes: [h("input", { required: true, value: first?.text })],
        fields: (typed) => ({ text: typed }),
      },
    };
  },
};
