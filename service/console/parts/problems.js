// The rows of an upload that could not be used.
import { h } from "./dom.js";
import { number } from "./format.js";
import { row, table, text } from "./widgets.js";

export function problemTable({ problems, skipped = problems.length }) {
  const rows = problems.map((one) => row(one.line ? `Line ${one.line}` : `Row ${one.row}`, text(one.reason)));
  const unlisted = skipped - problems.length;
  return [
    h(
      "div",
      { class: "capped" },
      table("Rows with problems", ["Where", "Problem"], rows, { class: "keyed" }),
    ),
    unlisted > 0 && h("p", { class: "muted small" }, `And ${number(unlisted)} more.`),
  ];
}
