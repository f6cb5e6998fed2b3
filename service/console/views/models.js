// The front page: every model, and the latest tasks.
import { isAdmin } from "../parts/access.js";
import { get, getAll, path } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { counted, KINDS } from "../parts/format.js";
import { taskTable } from "../parts/task-table.js";
import { badge, card, empty, heading, text } from "../parts/widgets.js";

const LATEST = { limit: 6 };

export async function modelsView({ signal }) {
  const [models, tasks] = await Promise.all([getAll("models"), get("tasks", LATEST)]);
  const upload = isAdmin() && h("a", { class: "button primary", href: "#/upload" }, "Upload examples");
  if (!models.length) {
    const how =
      "Upload a spreadsheet or a file of examples. The first upload makes a model, and later ones add to it.";
    const playground = h("a", { class: "button", href: "#/playground" }, "Try it untrained");
    return [
      heading("Models"),
      h("div", { class: "card" }, empty("Nothing has been taught yet", how, upload, playground)),
    ];
  }
  const tiles = h("div", { class: "tiles" }, models.map(tile));
  const redraw = () =>
    getAll("models").then(
      (now) => fill(tiles, now.map(tile)),
      () => {},
    );
  const actions = h("a", { href: "#/tasks" }, "All tasks");
  return [
    heading("Models", "Each one keeps serving while it learns.", upload),
    tiles,
    tasks.items.length > 0 &&
      card("Latest tasks", { actions }, taskTable(tasks.items, LATEST, signal, redraw)),
  ];
}

function tile({ name, kind, live_version, error, domains, labels }) {
  const state = error
    ? badge("not loaded", "bad")
    : live_version
      ? badge(`v${live_version} live`, "good")
      : badge("untrained");
  const known = [counted(domains.length, "domain"), labels.length > 0 && counted(labels.length, "label")];
  return h(
    "a",
    { class: "card tile", href: path`#/models/${name}` },
    h("div", { class: "heading" }, h("h2", {}, text(name)), state),
    h("p", { class: "muted" }, KINDS[kind]),
    h("p", { class: "small" }, known.filter(Boolean).join(" · ")),
  );
}
