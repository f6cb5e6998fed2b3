// One model: what it has kept, its versions, and what it needs next.
import { get, getAll, isUnfinished, path, withQuery } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { purgeModel } from "../parts/forgetting.js";
import { KINDS, moment, number } from "../parts/format.js";
import { heatMap } from "../parts/heatmap.js";
import { gateReasons, promote, rollBack } from "../parts/promotion.js";
import { taskTable } from "../parts/task-table.js";
import {
  action,
  badge,
  card,
  chips,
  empty,
  failure,
  heading,
  notice,
  row,
  table,
  text,
} from "../parts/widgets.js";
import { sourcesCard, wordingsCard } from "./wordings.js";

const SHAPES_SHOWN = 20;

export async function modelView({ name, signal, refresh }) {
  const model = await get(path`models/${name}`);
  const [versions, tasks, needs] = await Promise.all([
    getAll(path`models/${name}/versions`),
    getAll("tasks", { model: name }),
    model.kind === "generation" &&
      Promise.all([sourcesCard(model), wordingsCard(model, signal), plainShapes(model)]),
  ]);
  const taskOf = (version) => tasks.find((task) => task.id === version.task_id);
  const statusOf = (version) =>
    version.live ? "live" : ["staged", "rejected"].find((status) => status === taskOf(version)?.status);

  const errors = h("div");
  const changing = (change) => action(errors, async () => (await change()) && refresh());
  const live = versions.find((version) => version.live);
  const summary = [KINDS[model.kind], model.backbone, live ? `version ${live.version} is live` : "untrained"];
  const top = heading(
    text(name),
    summary.filter(Boolean).join(" · "),
    live && h("button", { onclick: changing(() => rollBack(model, live.parent)) }, "Roll back"),
    h("a", { class: "button", href: withQuery("#/playground", { model: name }) }, "Try it"),
    h("a", { class: "button primary", href: withQuery("#/upload", { model: name }) }, "Add examples"),
  );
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
  const unfinished = tasks.filter(isUnfinished);
  const onEnded = () => refresh({ moveFocus: false });
  return [
    top,
    errors,
    model.error && notice("bad", text(model.error)),
    model.holds_forgotten &&
      notice(
        "warn",
        h(
          "div",
          { class: "heading" },
          "Some stored weights were trained on rows that have since been forgotten.",
          h("button", { onclick: changing(() => purgeModel(model)) }, "Retrain and purge"),
        ),
      ),
    unfinished.length > 0 &&
      card("Still learning", {}, taskTable(unfinished, { model: name }, signal, onEnded)),
    versions.length > 0 && heatMap(versions, statusOf),
    card("Versions", {}, history),
    needs,
    model.labels.length > 0 && card("Labels", {}, chips(model.labels.map((label) => [label]))),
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
      h("button", { onclick, "aria-label": `Promote version ${version}` }, "Promote"),
    ];
  const about = h(
    "div",
    { class: "row" },
    h("strong", { class: "version" }, `v${version}`),
    h("a", { href: `#/tasks/${task_id}` }, text(task?.name ?? `task ${task_id}`)),
    status && badge(status),
    pruned && badge("pruned"),
    h("span", { class: "muted small" }, parent > 0 && `from v${parent} · `, moment(created_at)),
  );
  const line = h("div", { class: "heading" }, about, h("div", { class: "row" }, actions));
  return h("li", { class: "stack tight" }, line, gateReasons(report));
}

async function plainShapes({ name }) {
  const entry = ({ act, domains, count }) => {
    let values = 0; // a shape has none, and a wording needs something to stand for each
    const filled = act.replaceAll("=...", () => `=X${++values}`);
    const href = withQuery("#/playground", {
      model: name,
      act: filled,
      domain: domains.length === 1 ? domains[0] : "",
    });
    return row(
      h("code", {}, text(act)),
      text(domains.join(", ") || "–"),
      number(count),
      h("a", { href }, "Write a wording"),
    );
  };
  const content = await get(path`models/${name}/plain`, { limit: SHAPES_SHOWN }).then(
    ({ items }) =>
      items.length
        ? table("Acts", ["Act", "Domain", "Times", "Action"], items.map(entry), { class: "wide" })
        : empty(
            "None so far",
            "No request to this server has needed plain wording since this version was loaded.",
          ),
    failure,
  );
  const summary = "These fell back to plain wording, commonest first. One example mends each.";
  return card("Acts that need examples", { summary }, content);
}
