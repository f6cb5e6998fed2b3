// An evaluation's rows: those that failed, or that changed between two versions.
import { download, get, withQuery } from "../../parts/api.js";
import { fill, h } from "../../parts/dom.js";
import { exampleOf } from "../../parts/examples.js";
import { number, percent, wordsOf } from "../../parts/format.js";
import { action, badge, card, empty, failure, select, text } from "../../parts/widgets.js";

const PAGE_SIZE = 20;

export async function rowsCard({ name, version, against, results }, address, signal) {
  const { failing, rows, comparison } = results;
  const counts = {
    failing,
    ...(comparison && { broken: comparison.broken, mended: comparison.mended }),
    all: rows,
  };
  const choices = Object.entries(counts).map(([only, count]) => [
    only,
    `${only[0].toUpperCase()}${only.slice(1)} (${number(count)})`,
  ]);
  const [errors, status, list] = [h("div"), h("div"), h("ol", { class: "entries", "aria-label": "Rows" })];
  const onchange = () =>
    load().then(
      () => fill(errors),
      (error) => signal.aborted || fill(errors, failure(error)),
    );
  const filter = select(choices, "failing", { "aria-label": "Which rows", onchange });
  const more = h("button", { onclick: action(errors, () => load(cursor)) }, "Show more");
  let cursor;
  let turn = 0;

  async function load(from) {
    const own = ++turn;
    const page = await get(`${address}/rows`, { only: filter.value, cursor: from, limit: PAGE_SIZE }, signal);
    if (own !== turn) return;
    const entries = page.items.map(entry);
    fill(list, from && [...list.children], entries);
    if (from) entries[0]?.focus();
    fill(status, !list.children.length && empty("None", "No row is of this sort."));
    cursor = page.next;
    more.hidden = !cursor;
  }

  function entry({ row, line, example, outcome, against: other }) {
    const place = h("span", { class: "muted small figure" }, line ? `Line ${line}` : `Row ${row}`);
    return h(
      "li",
      { class: "stack tight", tabindex: -1 },
      h("div", { class: "spread" }, exampleOf(example), place),
      outcomeOf(version, outcome),
      other && outcomeOf(against, other),
    );
  }

  const save = () =>
    download(withQuery(`${address}/file`, { only: filter.value }), `${name}-${filter.value}.csv`);
  await load();
  const actions = [filter, h("button", { onclick: action(errors, save) }, "Download CSV")];
  return card("Rows", { actions }, errors, status, list, h("div", { class: "row" }, more));
}

function outcomeOf(version, { verdict, given, score, detail }) {
  const notes = [score !== null && percent(score), detail].filter(Boolean).join(" · ");
  return h(
    "p",
    { class: "small" },
    badge(wordsOf(verdict), verdict === "right" ? "good" : "bad"),
    h("span", { class: "muted" }, ` v${version} gave `),
    given ? text(given) : h("em", {}, "nothing"),
    notes && h("span", { class: "muted" }, " · ", text(notes)),
  );
}
