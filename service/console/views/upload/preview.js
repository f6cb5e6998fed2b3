// What an upload would store, and what it would take out of use.
import { h } from "../../parts/dom.js";
import { exampleOf } from "../../parts/examples.js";
import { counted, KINDS, number } from "../../parts/format.js";
import { problemTable } from "../../parts/problems.js";
import { chips, facts, notice, text } from "../../parts/widgets.js";

export function previewOf({ kind, format, rows, examples, domains, labels, documents }) {
  return [
    h("p", { role: "status" }, h("strong", {}, KINDS[kind]), " examples, from ", text(format)),
    facts([
      ["Usable rows", number(rows.accepted)],
      ["Duplicates", number(rows.duplicates)],
      ["With problems", number(rows.skipped)],
    ]),
    rows.skipped > 0 && [h("h3", {}, "Rows that will be skipped"), problemTable(rows)],
    tally("Domains", domains, 2),
    tally("Labels", labels),
    tally("Documents, with their passages", documents),
    h("h3", {}, "First rows"),
    listOf(examples),
  ];
}

export function replacementOf({ replaces: { name, rows, dropped, examples, labels } }) {
  if (!dropped)
    return notice(
      "good",
      `This file has all ${counted(rows, "row")} of `,
      text(name),
      ", so none is dropped.",
    );
  return notice(
    "warn stack tight",
    h("strong", {}, `This drops ${number(dropped)} of the ${counted(rows, "row")} of `, text(name)),
    tally("Labels that the file lacks", labels),
    h("h3", {}, dropped > examples.length ? "Some of the rows that go" : "The rows that go"),
    listOf(examples),
  );
}

function tally(title, counts, least = 1) {
  const entries = Object.entries(counts).map(([name, count]) => [name, number(count)]);
  return entries.length >= least && [h("h3", {}, title), chips(entries)];
}

function listOf(examples) {
  return h(
    "ol",
    { class: "entries long", tabindex: 0 },
    examples.map((example) => h("li", {}, exampleOf(example))),
  );
}
