// One task: live while it trains, and then its report.
import { isAdmin } from "../parts/access.js";
import { call, get, isUnfinished, path, watchTask, withQuery } from "../parts/api.js";
import { lossCurve } from "../parts/curve.js";
import { ask, closeDialogs, toast } from "../parts/dialog.js";
import { exampleOf } from "../parts/examples.js";
import { fill, h } from "../parts/dom.js";
import { measuresOf, moment, number, percent } from "../parts/format.js";
import { noteOf } from "../parts/notes.js";
import { problemTable } from "../parts/problems.js";
import { gateReasons, promote } from "../parts/promotion.js";
import { effectOf, statusWord } from "../parts/task-table.js";
import { action, badge, card, facts, failure, heading, notice, row, table, text } from "../parts/widgets.js";

const UNSCORED =
  "Documents and FAQs are not scored here. To measure them, evaluate a file of questions and answers.";
const STANDINGS = {
  "rolled back": "The live version does not have this task. Promote its version to bring it back.",
  replaced: "A later task has replaced these rows.",
  retired: "This domain is retired, so its rows are out of use.",
};

export async function taskView({ name: id, signal, refresh }) {
  const task = await get(path`tasks/${id}`);
  const { rows, report } = task;
  const errors = h("div");
  const status = h("span", { role: "status" }, badge(statusWord(task)));
  const curve = lossCurve(task);
  curve.note(task);

  const model = h("a", { href: path`#/models/${task.model}` }, text(task.model));
  const counts = facts([
    ["New", number(rows.accepted)],
    ["Duplicates", number(rows.duplicates)],
    ["Skipped", number(rows.skipped)],
  ]);
  return [
    heading(
      [text(task.name), " ", status],
      [`Task ${task.id} of `, model, ` · ${effectOf(task)} · `, moment(task.created_at)],
      await actions(task, errors, refresh),
    ),
    errors,
    (report && gateReasons(report)) ?? (task.error && notice("bad", text(task.error))),
    report?.gate?.outcome === "not judged" &&
      !hasLibrary(report) &&
      notice("warn", "Not judged: the rows are too few to tell sound ones from bad ones. Try some yourself."),
    task.status === "staged" && notice("warn", "The gate did not reject it. It waits for you to promote it."),
    task.standing in STANDINGS && notice("warn", STANDINGS[task.standing]),
    task.status === "cancelled" && notice("", "It was cancelled, and the live version was left as it was."),
    report && scores(task),
    report && rowsToCheck(task),
    report && hasLibrary(report) && library(report.training),
    report?.training.entities && entities(report.training.entities),
    report?.training.slots && slots(report.training.slots),
    isUnfinished(task)
      ? card("Progress", {}, progress(task, { signal, refresh, errors, status, curve }), curve.element)
      : !curve.element.hidden && card("Loss", {}, curve.element),
    card("Rows", {}, counts, rows.problems.length > 0 && problemTable(rows)),
  ];
}

async function actions(task, errors, refresh) {
  if (isUnfinished(task)) {
    const cancel = async () => {
      const effect = h("p", {}, "Its training so far is lost. The live version stays as it is.");
      if (await ask("Stop this task?", effect, "Stop it", { isDangerous: true }))
        await call("DELETE", `tasks/${task.id}`);
    };
    return isAdmin() && h("button", { onclick: action(errors, cancel) }, "Cancel task");
  }
  if (statusWord(task) === "published") {
    return h(
      "a",
      { class: "button primary", href: withQuery("#/playground", { model: task.model }) },
      "Try it",
    );
  }
  if (!["staged", "rejected", "rolled back"].includes(statusWord(task))) return null;
  const model = await get(path`models/${task.model}`);
  const onclick = action(errors, async () => (await promote(model, task.version, task.report)) && refresh());
  const href = withQuery("#/playground", { model: task.model, compare: task.version });
  return [
    h("a", { class: "button", href }, "Compare with live"),
    h(
      "a",
      {
        class: "button",
        href: withQuery(path`#/models/${task.model}/evaluations`, { version: task.version }),
      },
      "Evaluate",
    ),
    isAdmin() && h("button", { onclick }, "Promote"),
  ];
}

function progress(task, { signal, refresh, errors, status, curve }) {
  const [stage, bar] = [
    h("div", { class: "heading" }),
    h("progress", { "aria-label": "Progress of this stage" }),
  ];
  const update = (now) => {
    if (!isUnfinished(now)) {
      if (document.querySelector("dialog"))
        toast(`Too late to stop it: the task has ended as ${now.status}.`);
      closeDialogs();
      return refresh();
    }
    const { stage: name, fraction, epoch } = now.progress;
    const words = now.status === "queued" ? "waiting for a learner, after the model's earlier tasks" : name;
    fill(
      stage,
      h("p", { class: "sentence" }, words, epoch && `, epoch ${epoch}`),
      h("span", {}, percent(fraction)),
    );
    bar.value = fraction;
    if (status.textContent !== now.status) fill(status, badge(now.status));
    fill(errors);
    curve.note(now);
  };
  update(task);
  watchTask(task.id, signal, update, (error) => {
    fill(errors, failure(error));
    fill(status, badge("unknown", "warn"));
  });
  return h("div", { class: "stack tight" }, stage, bar);
}

function scores({ version, report }) {
  const measures = measuresOf(report.tasks);
  const change = (task, { name, shown }) => {
    const [before, after] = [task.before?.[name] ?? null, task.after?.[name] ?? null];
    if (after === null) return h("span", { class: "muted" }, "–");
    return h(
      "span",
      { class: "figure" },
      before !== null && h("span", { class: "muted" }, `${shown(before)} → `),
      shown(after),
    );
  };
  const rows = report.tasks.map((task) =>
    row(text(task.name), task.held_out, ...measures.map((one) => change(task, one))),
  );
  const titles = ["Task", "Rows scored", ...measures.map((measure) => measure.title)];
  return card(
    `Version ${version}`,
    {
      summary: [
        `Made in ${report.seconds} s.`,
        measures.length > 0 && " Before and after, on rows that the scored fit did not see.",
      ],
    },
    measures.length > 0 && table("Scores", titles, rows, { class: "wide" }),
    report.tasks.some((task) => !task.after) &&
      h("p", { class: "muted" }, hasLibrary(report) ? UNSCORED : "A very small task has no scores."),
    report.notes.map((note) => notice("warn sentence", noteOf(note))),
  );
}

function rowsToCheck({ report: { suspects, twin_labels: twins } }) {
  if (!suspects.length && !twins.length) return null;
  const place = (one) =>
    one.line ? `Line ${one.line}` : one.row ? `Row ${one.row}` : noteOf(`example ${one.id}`);
  const rows = suspects.map((one) => row(place(one), exampleOf(one.example), noteOf(one.reason)));
  return card(
    "Worth checking",
    { summary: "Labels that look like twins, and the rows that are most likely wrong." },
    twins.map(([one, other]) => notice("warn", text(one), " and ", text(other), " may be one label.")),
    rows.length > 0 &&
      h("div", { class: "capped" }, table("Suspect rows", ["Where", "Row", "Why"], rows, { class: "keyed" })),
  );
}

function hasLibrary({ training }) {
  return training.passages + training.faq_entries > 0;
}

function library({ documents, passages, faq_entries }) {
  const counts = [
    ["Documents", documents],
    ["Passages", passages],
    ["FAQ entries", faq_entries],
  ];
  return card("What this version searches", {}, facts(counts.map(([name, count]) => [name, number(count)])));
}

function entities(byName) {
  const rows = Object.entries(byName).map(([name, { spans, scored, f1 }]) =>
    row(text(name), number(spans), number(scored), f1?.toFixed(1) ?? "–"),
  );
  const summary =
    "A span is right only with its exact start, end and name. Few scored spans make a rough F1.";
  const titles = ["Entity", "Spans marked", "Spans scored", "F1"];
  return rows.length > 0 && card("Entities", { summary }, table("Entities", titles, rows));
}

function slots(byTask) {
  const listed = (names) => text(names.join(", ") || "–");
  const rows = Object.entries(byTask).map(([name, { quoted, expressed }]) =>
    row(text(name), listed(quoted), listed(expressed)),
  );
  const summary = "A quoted value is copied exactly. An expressed one is put in the rows' own words.";
  return card("Slots", { summary }, table("Slots", ["Task", "Quoted", "Expressed"], rows));
}
