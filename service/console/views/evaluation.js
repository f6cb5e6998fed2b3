// One evaluation: its progress, and then what it found.
import { isAdmin } from "../parts/access.js";
import { call, every, get, isUnfinished, path } from "../parts/api.js";
import { ask } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { counted, moment, number, scoreOf, titleOf, wordsOf } from "../parts/format.js";
import { problemTable } from "../parts/problems.js";
import { action, badge, card, chips, facts, failure, notice, row, table, text } from "../parts/widgets.js";
import { rowsCard } from "./evaluation/rows.js";
import { thresholdCard } from "./evaluation/threshold.js";

const POLL_MS = 1000;
const VERDICTS = {
  better: ["good", "is better than"],
  worse: ["bad", "is worse than"],
  unclear: ["warn", "differs by no more than noise from"],
};

export async function evaluationPage({ model, item, signal, refresh }) {
  const all = path`models/${model.name}/evaluations`;
  const address = `${all}/${encodeURIComponent(item)}`;
  const evaluation = await get(address);
  const { name, version, rows, known_rows, results, error, created_at } = evaluation;
  const errors = h("div");
  const verb = isUnfinished(evaluation) ? "Cancel and delete" : "Delete";
  const remove = async () => {
    const effect = h("p", {}, "Its rows and results go. The model stays as it is.");
    if (!(await ask("Delete this evaluation?", effect, "Delete it", { isDangerous: true }))) return;
    await call("DELETE", address);
    location.hash = `#/${all}`;
  };
  const top = card(
    text(name),
    {
      summary: [
        `Version ${version} on ${counted(results?.rows ?? rows.accepted, "row")} · 95% intervals in brackets · `,
        moment(created_at),
      ],
      actions: isAdmin() && h("button", { class: "quiet", onclick: action(errors, remove) }, verb),
    },
    errors,
    error && notice("bad sentence", text(error)),
    isUnfinished(evaluation) && progressOf(evaluation, address, { signal, refresh, errors }),
    results && scoresOf(results),
    known_rows > 0 &&
      notice("warn", `The model has stored ${number(known_rows)} of these texts, so the scores flatter it.`),
    rows.skipped > 0 &&
      h("details", {}, h("summary", {}, `${counted(rows.skipped, "row")} skipped`), problemTable(rows)),
  );
  if (!results) return top;
  return [
    top,
    results.comparison && comparisonCard(evaluation),
    results.curve.length > 0 && thresholdCard(results.curve),
    results.labels.length > 0 && precisionCard("Labels", "Label", results.labels),
    results.entities.length > 0 && precisionCard("Entities", "Entity", results.entities),
    results.confusions.length > 0 &&
      countsCard("Commonest confusions", ["Expected", "Given"], results.confusions, (one) => [
        one.expected,
        one.given,
      ]),
    results.refusals.length > 0 &&
      countsCard("Why the verifier refused candidates", ["Reason"], results.refusals, (one) => [one.reason]),
    await rowsCard(evaluation, address, signal),
  ];
}

function progressOf(evaluation, address, { signal, refresh, errors }) {
  const status = h("p", { role: "status" }, badge(evaluation.status));
  const bar = h("progress", { "aria-label": "Progress", value: evaluation.progress });
  every(POLL_MS, signal, async () => {
    try {
      const now = await get(address, {}, signal);
      if (!isUnfinished(now)) return refresh({ moveFocus: false });
      if (status.textContent !== now.status) fill(status, badge(now.status));
      bar.value = now.progress;
      fill(errors);
    } catch (error) {
      if (signal.aborted) return;
      fill(status, badge("unknown", "warn"));
      fill(errors, failure(error));
    }
  });
  return h("div", { class: "stack tight" }, status, bar);
}

function scoresOf({ main_score, scores, intervals, verdicts }) {
  const names = [...new Set([main_score, ...Object.keys(scores)])].filter((name) => scores[name] !== null);
  const fact = (name) => [titleOf(name), withInterval(scoreOf(name, scores[name]), intervals[name])];
  return [
    facts(names.map(fact)),
    chips(Object.entries(verdicts).map(([verdict, count]) => [wordsOf(verdict), number(count)])),
  ];
}

function comparisonCard({ version, against, results }) {
  const { scores, mended, broken, difference, interval, p_value, verdict } = results.comparison;
  const [tone, words] = VERDICTS[verdict];
  const rows = Object.keys(results.scores)
    .filter((name) => results.scores[name] !== null)
    .map((name) => row(titleOf(name), scoreOf(name, scores[name]), scoreOf(name, results.scores[name])));
  const chance = p_value < 0.001 ? "p < 0.001" : `p = ${p_value.toFixed(3)}`;
  return card(
    `Against version ${against}`,
    {},
    notice(tone, `Version ${version} ${words} version ${against} (${chance}).`),
    facts([
      ["Rows mended", number(mended)],
      ["Rows broken", number(broken)],
      ["Points gained", withInterval(difference.toFixed(1), interval)],
    ]),
    h(
      "details",
      {},
      h("summary", {}, "Both versions' scores"),
      table("Scores", ["Score", `v${against}`, `v${version}`], rows),
    ),
  );
}

function precisionCard(title, noun, entries) {
  const figure = (value, interval) =>
    h("span", { class: "figure" }, withInterval(value?.toFixed(1) ?? "–", interval));
  const rows = entries.map((one) =>
    row(
      text(one.name),
      figure(one.precision, one.precision_interval),
      figure(one.recall, one.recall_interval),
      figure(one.f1),
      number(one.expected),
    ),
  );
  const titles = [noun, "Precision %", "Recall %", "F1", "In the file"];
  return card(title, { summary: "Worst first." }, table(title, titles, rows, { class: "wide long" }));
}

function countsCard(title, titles, entries, cellsOf) {
  const rows = entries.map((one) => row(...cellsOf(one).map(text), number(one.count)));
  return card(title, {}, table(title, [...titles, "Times"], rows, { class: "long" }));
}

function withInterval(figure, interval) {
  return [
    figure,
    interval && h("small", { class: "interval" }, ` (${interval.map((end) => end.toFixed(0)).join(" to ")})`),
  ];
}
