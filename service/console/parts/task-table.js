// A list of tasks, whose statuses follow the server.
import { get, isUnfinished, path } from "./api.js";
import { fill, h } from "./dom.js";
import { moment, number, percent } from "./format.js";
import { badge, row, table, text } from "./widgets.js";

const POLL_MS = 2000;

/** `parameters` are those that the list was fetched with. `onEnded` is called when a task ends. */
export function taskTable(tasks, parameters, signal, onEnded = () => {}) {
  const statuses = new Map(tasks.map((task) => [task.id, h("span", { class: "row" }, statusOf(task))]));
  const unfinished = new Set(tasks.filter(isUnfinished).map((task) => task.id));
  // One request for all: a stream for each would use up the browser's six connections.
  const poll = async () => {
    const page = await get("tasks", { ...parameters, cursor: Math.max(...unfinished) + 1 }, signal).catch(
      () => null,
    );
    for (const task of page?.items.filter(({ id }) => unfinished.has(id)) ?? []) {
      fill(statuses.get(task.id), statusOf(task));
      if (isUnfinished(task)) continue;
      unfinished.delete(task.id);
      onEnded();
    }
    schedule();
  };
  const schedule = () => unfinished.size && !signal.aborted && setTimeout(poll, POLL_MS);
  schedule();

  const rows = tasks.map((task) =>
    row(
      h("a", { href: `#/tasks/${task.id}` }, text(task.name)),
      statuses.get(task.id),
      h("a", { href: path`#/models/${task.model}`, class: "muted" }, text(task.model)),
      number(task.rows.accepted + task.rows.duplicates),
      moment(task.created_at),
    ),
  );
  return table("Tasks", ["Task", "Status", "Model", "Rows", "Uploaded"], rows, { class: "wide" });
}

function statusOf({ status, progress, version }) {
  const note =
    status === "running" ? `${progress.stage} ${percent(progress.fraction)}` : version && `v${version}`;
  return [badge(status), h("span", { class: "muted small" }, note)];
}
