// Searches the stored examples, and deletes from them.
import { isAdmin } from "../parts/access.js";
import { call, get, getAll, path, withQuery } from "../parts/api.js";
import { ask, toast } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { exampleOf } from "../parts/examples.js";
import { forgetPhrase } from "../parts/forgetting.js";
import { counted } from "../parts/format.js";
import { action, badge, empty, failure, field, heading, options, select, text } from "../parts/widgets.js";

const PAGE_SIZE = 50;
const TYPING_MS = 200;
const ORIGINS = [
  ["", "Any"],
  ["false", "Uploaded"],
  ["true", "Taught"],
  ["lapsed", "Taught, and lapsed"],
];

export async function exampleView({ name: id }) {
  const stored = await get(path`memory/${id}`);
  const errors = h("div");
  const onclick = action(errors, async () => (await forget(stored)) && (location.hash = "#/memory"));
  return [
    heading(`Example ${stored.id}`, null, isAdmin() && h("button", { onclick }, "Delete")),
    errors,
    h(
      "div",
      { class: "card stack" },
      exampleOf(stored.example, true),
      h("div", { class: "row muted small" }, about(stored)),
    ),
  ];
}

export async function memoryView({ query, signal }) {
  const models = await getAll("models");
  const [errors, list] = [h("div"), h("ol", { class: "entries", "aria-label": "Examples" })];
  const status = h("div", { role: "status", tabindex: -1 });
  const more = h("button", { onclick: action(errors, () => load(cursor)) }, "Show more");
  const erase = async () => (await forgetPhrase(wanted().q, wanted().model)) && load();
  const forgetAll = h("button", { onclick: action(errors, erase) }, "Forget this phrase…");
  let cursor, timer;
  let turn = 0;

  const wanted = () => {
    const fields = Object.fromEntries(new FormData(form));
    return fields.taught === "lapsed" ? { ...fields, taught: "", lapsed: true } : fields;
  };
  async function load(from) {
    const own = ++turn;
    const page = await get("memory", { ...wanted(), cursor: from, limit: PAGE_SIZE }, signal);
    if (own !== turn) return;
    const entries = page.items.map(entry);
    fill(list, from && [...list.children], entries);
    if (from) entries[0]?.focus();
    cursor = page.next;
    tally();
  }

  function tally() {
    const count = list.children.length;
    more.hidden = !cursor;
    forgetAll.hidden = !wanted().q.trim() || !isAdmin();
    if (count || cursor)
      fill(status, h("p", { class: "muted small" }, cursor && "The newest ", counted(count, "example")));
    else if (Object.values(wanted()).some(Boolean))
      fill(status, empty("Nothing matches", "Try fewer words, or another model."));
    else fill(status, empty("The memory is empty", "Uploaded rows and your corrections will be kept here."));
  }

  function entry(stored) {
    const onclick = action(errors, async () => {
      if (!(await forget(stored))) return;
      const neighbour = item.nextElementSibling ?? item.previousElementSibling;
      item.remove();
      tally();
      (neighbour?.querySelector("button") ?? status).focus();
    });
    const button =
      isAdmin() &&
      h("button", { class: "quiet", "aria-label": `Delete example ${stored.id}`, onclick }, "Delete");
    const notes = h("div", { class: "row end muted small" }, about(stored), button);
    const item = h("li", { class: "heading", tabindex: -1 }, exampleOf(stored.example), notes);
    return item;
  }

  const pairs = (all, names) => [["", all], ...names.map((name) => [name, name])];
  const model = select(
    pairs(
      "All",
      models.map(({ name }) => name),
    ),
    query.get("model"),
    { name: "model" },
  );
  const label = h("select", { name: "label" });
  const labelField = field("Label", label);
  const offerLabels = (chosen) => {
    const own = models.filter(({ name }) => [name, ""].includes(model.value));
    const labels = [...new Set(own.flatMap((one) => one.labels))].sort();
    fill(label, options(pairs("Any", labels), chosen));
    labelField.hidden = !labels.length;
  };
  model.oninput = () => offerLabels(label.value);
  offerLabels(query.get("label"));

  const search = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    const show = (error) => !signal.aborted && fill(errors, error && failure(error));
    timer = setTimeout(() => load().then(() => show(), show), TYPING_MS);
  };
  const form = h(
    "form",
    { class: "columns leading", role: "search", oninput: search, onsubmit: search },
    field("Search", h("input", { name: "q", type: "search", placeholder: "A phrase in any of the texts" })),
    field("Model", model),
    labelField,
    field("Origin", select(ORIGINS, query.get("origin"), { name: "taught" })),
  );
  const summary = h("div", { class: "stack" }, h("div", { class: "row end" }, forgetAll), status);
  await load();
  return [
    heading("Memory", "Every stored example, whether it was uploaded or taught."),
    errors,
    h("div", { class: "card stack" }, form, summary, list, h("div", { class: "row" }, more)),
  ];
}

function about({ id, model, example, taught, held_out, tasks, replaced_by, lapsed, in_use }) {
  return [
    taught && badge("taught", "info"),
    lapsed && [
      badge("lapsed", "warn"),
      h("a", { href: withQuery("#/playground", { model, question: example.question }) }, "Answer it again"),
    ],
    in_use === false && badge("out of use", "warn"),
    held_out && badge("held out"),
    replaced_by && h("a", { href: `#/memory/${replaced_by}` }, badge(`replaced by #${replaced_by}`, "warn")),
    text([`#${id}`, model, ...tasks].join(" · ")),
  ];
}

/** Whether it was deleted. */
async function forget({ id, example }) {
  const caveat = "No rollback brings it back. Weights that were trained on it change only when you retrain.";
  const content = [h("div", { class: "notice" }, exampleOf(example)), h("p", { class: "muted" }, caveat)];
  if (!(await ask("Delete this example for good?", content, "Delete", { isDangerous: true }))) return false;
  await call("DELETE", `memory/${id}`);
  toast(`Example ${id} is deleted.`);
  return true;
}
