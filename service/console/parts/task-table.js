// A list of tasks, whose statuses follow the server.
import { get, isUnfinished, path } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, moment, percent } from "./format.js";
import { badge, row, table, text } from "./widgets.js";

const POLL_MS = 2000;
const EFFECTS = { add: "adds", replace: "replaces with" };

/** `parameters` are those that the list was fetched with. `onEnded` is called when a task ends. */
export function taskTable(tasks, parameters, signal, onEnded = () => {}) {
  const statuses = new Map(tasks.map((task) => [task.id, h("span", { class: "row" }, statusOf(task))]));
  const unfinished = new Set(tasks.filter(isUnfinished).map((task) => task.id));
  // One request for all: a stream for each would use up the browser's six connections.
  const poll = async () => {
    const wanted = { ...parameters, cursor: Math.max(...statuses.keys()) + 1 };
    const patience = AbortSignal.any([signal, AbortSignal.timeout(5 * POLL_MS)]);
    const page = await get("tasks", wanted, patience).catch(() => null);
    for (const id of page ? [] : unfinished) fill(statuses.get(id), badge("server not answering", "warn"));
    for (const task of page?.items.filter(({ id }) => statuses.has(id)) ?? []) {
      fill(statuses.get(task.id), statusOf(task));
      if (!isUnfinished(task) && unfinished.delete(task.id)) onEnded();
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
      effectOf(task),
      moment(task.created_at),
    ),
  );
  return table("Tasks", ["Task", "Status", "Model", "What it does", "Uploaded"], rows, { class: "tasks" });
}

/** A task's status, or what has become of it since it was published. */
export function statusWord({ status, standing }) {
  return standing && standing !== "in use" ? standing : status;
}

export function effectOf({ mode, rows }) {
  return mode in EFFECTS ? `${EFFECTS[mode]} ${counted(rows.accepted + rows.duplicates, "row")}` : "retrains";
}

function statusOf(task) {
  const { status, progress, version } = task;
  const note =
    status === "running" ? `${progress.stage} ${percent(progress.fraction)}` : version && `v${version}`;
  return [badge(statusWord(task)), h("span", { class: "muted small" }, note)];
}
