// Why a reply is what it is: its rivals' scores, and the stored examples nearest to the request.
import { h } from "../../parts/dom.js";
import { exampleOf } from "../../parts/examples.js";
import { percent } from "../../parts/format.js";
import { card, text } from "../../parts/widgets.js";

const NEIGHBOURS_SHOWN = 5;

export function scoreBars(scored) {
  const bar = ([words, share]) =>
    h("li", { vars: { share } }, text(words), h("span", { class: "figure" }, percent(share)));
  return h("ol", { class: "bars", "aria-label": "Scores" }, scored.map(bar));
}

export function neighbourCard({ neighbours, version }) {
  const entry = ({ example, distance }) =>
    h(
      "li",
      { class: "spread" },
      exampleOf(example),
      h("span", { class: "muted small figure" }, distance.toFixed(2)),
    );
  if (!neighbours?.length) return null;
  const list = h("ol", { class: "entries" }, neighbours.slice(0, NEIGHBOURS_SHOWN).map(entry));
  const summary = "Each with its distance from the request.";
  return card(`Nearest examples in version ${version}`, { summary }, list);
}
