// What a model has kept from version to version, and which version is live.
import { isAdmin } from "../../parts/access.js";
import { getAll, isUnfinished, path, withQuery } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { moment } from "../../parts/format.js";
import { heatMap } from "../../parts/heatmap.js";
import { gateReasons, promote, rollBack } from "../../parts/promotion.js";
import { retrain } from "../../parts/retraining.js";
import { effectOf, taskTable } from "../../parts/task-table.js";
import { action, badge, card, empty, notice, text } from "../../parts/widgets.js";

export async function versionsTab({ model, signal, refresh }) {
  const [versions, tasks] = await Promise.all([
    getAll(path`models/${model.name}/versions`),
    getAll("tasks", { model: model.name }),
  ]);
  const taskOf = (version) => tasks.find((task) => task.id === version.task_id);
  const statusOf = (version) => {
    const { status, standing } = taskOf(version) ?? {};
    if (version.live) return "live";
    return [status, standing].find((word) => ["staged", "rejected", "rolled back"].includes(word));
  };

  const errors = h("div");
  const changing = (change) => action(errors, async () => (await change()) && refresh());
  const live = versions.find((version) => version.live);
  const entries = versions.toReversed().map((version) => {
    const onPromote = changing(() => promote(model, version.version, version.report));
    return versionEntry(model, version, taskOf(version), statusOf(version), onPromote);
  });
  const history = entries.length
    ? h("ol", { class: "entries" }, entries)
    : empty(
        "No version yet",
        "Each task that finishes makes one. Until then, the model answers from what it is taught.",
      );
  const actions = live &&
    isAdmin() && [
      h("button", { onclick: changing(() => retrain(model)) }, "Retrain"),
      h("button", { onclick: changing(() => rollBack(model, live.parent)) }, "Roll back"),
    ];
  const purging = h(
    "div",
    { class: "heading" },
    "Some stored weights were trained on rows that have since been forgotten.",
    isAdmin() && h("button", { onclick: changing(() => retrain(model, true)) }, "Retrain and purge"),
  );
  const unfinished = tasks.filter(isUnfinished);
  const onEnded = () => refresh({ moveFocus: false });
  return [
    errors,
    model.holds_forgotten && notice("warn", purging),
    unfinished.length > 0 &&
      card("Still learning", {}, taskTable(unfinished, { model: model.name }, signal, onEnded)),
    versions.length > 0 && heatMap(versions, statusOf),
    card("Versions", { actions }, history),
  ];
}

function versionEntry(
  model,
  { version, parent, live, pruned, task_id, report, created_at },
  task,
  status,
  onclick,
) {
  const comparison = withQuery("#/playground", { model: model.name, compare: version });
  const actions = !live &&
    !pruned && [
      h(
        "a",
        { class: "button quiet", href: comparison, "aria-label": `Compare version ${version}` },
        "Compare",
      ),
      isAdmin() && h("button", { onclick, "aria-label": `Promote version ${version}` }, "Promote"),
    ];
  const notes = [task && effectOf(task), parent > 0 && `from v${parent}`].filter(Boolean);
  const about = h(
    "div",
    { class: "row" },
    h("strong", { class: "version" }, `v${version}`),
    h("a", { href: `#/tasks/${task_id}` }, text(task?.name ?? `task ${task_id}`)),
    status && badge(status),
    pruned && badge("pruned"),
    h("span", { class: "muted small" }, [...notes, ""].join(" · "), moment(created_at)),
  );
  const line = h("div", { class: "heading" }, about, h("div", { class: "row" }, actions));
  return h("li", { class: "stack tight" }, line, gateReasons(report));
}
