// Every task, newest first.
import { isAdmin } from "../parts/access.js";
import { get, withQuery } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { taskTable } from "../parts/task-table.js";
import { empty, heading } from "../parts/widgets.js";

export async function tasksView({ query, signal }) {
  const { items, next } = await get("tasks", { cursor: query.get("cursor") });
  const upload = isAdmin() && h("a", { class: "button primary", href: "#/upload" }, "Upload examples");
  const content = items.length
    ? taskTable(items, {}, signal)
    : empty("No tasks yet", "Each upload becomes a task, which you can watch here.");
  return [
    heading("Tasks", "A model's tasks run in order, and each makes a version.", upload),
    h("div", { class: "card" }, content),
    next &&
      h("p", {}, h("a", { class: "button", href: withQuery("#/tasks", { cursor: next }) }, "Older tasks")),
  ];
}
