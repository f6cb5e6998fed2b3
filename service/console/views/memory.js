// Searches the stored examples, and deletes from them.
import { call, get, getAll } from "../parts/api.js";
import { ask, toast } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { exampleOf } from "../parts/examples.js";
import { forgetPhrase } from "../parts/forgetting.js";
import { counted } from "../parts/format.js";
import { action, badge, empty, failure, field, heading, select, text } from "../parts/widgets.js";

const PAGE_SIZE = 50;
const TYPING_MS = 200;
const ORIGINS = [
  ["", "Any"],
  ["false", "Uploaded"],
  ["true", "Taught"],
];

export async function memoryView({ signal }) {
  const models = (await getAll("models")).map(({ name }) => [name, name]);
  const [errors, list] = [h("div"), h("ol", { class: "entries", "aria-label": "Examples" })];
  const status = h("div", { role: "status", tabindex: -1 });
  const more = h("button", { onclick: action(errors, () => load(cursor)) }, "Show more");
  const erase = async () => (await forgetPhrase(wanted().q, wanted().model)) && load();
  const forgetAll = h("button", { onclick: action(errors, erase) }, "Forget this phrase…");
  let cursor, timer;
  let turn = 0;

  const wanted = () => Object.fromEntries(new FormData(form));
  async function load(from) {
    const own = ++turn;
    const page = await get("memory", { ...wanted(), cursor: from, limit: PAGE_SIZE }, signal);
    if (own !== turn) return;
    const entries = page.items.map(entry);
    fill(list, from && [...list.children], entries);
    if (from) entries[0]?.querySelector("button").focus();
    cursor = page.next;
    tally();
  }

  function tally() {
    const count = list.children.length;
    more.hidden = !cursor;
    forgetAll.hidden = !wanted().q.trim();
    if (count || cursor)
      fill(status, h("p", { class: "muted small" }, cursor && "The newest ", counted(count, "example")));
    else if (Object.values(wanted()).some(Boolean))
      fill(status, empty("Nothing matches", "Try fewer words, or another model."));
    else fill(status, empty("The memory is empty", "Uploaded rows and your corrections will be kept here."));
  }

  function entry({ id, model, example, taught, held_out, tasks, replaced_by }) {
    const forget = async () => {
      const caveat =
        "No rollback brings it back. Weights that were trained on it change only when you retrain.";
      const content = [h("div", { class: "notice" }, exampleOf(example)), h("p", { class: "muted" }, caveat)];
      if (!(await ask("Delete this example for good?", content, "Delete", { isDangerous: true }))) return;
      await call("DELETE", `memory/${id}`);
      const neighbour = item.nextElementSibling ?? item.previousElementSibling;
      item.remove();
      tally();
      (neighbour?.querySelector("button") ?? status).focus();
      toast(`Example ${id} is deleted.`);
    };
    const about = h(
      "div",
      { class: "row end muted small" },
      taught && badge("taught", "info"),
      held_out && badge("held out"),
      replaced_by && badge(`replaced by #${replaced_by}`, "warn"),
      text([`#${id}`, model, ...tasks].join(" · ")),
      h(
        "button",
        { class: "quiet", "aria-label": `Delete example ${id}`, onclick: action(errors, forget) },
        "Delete",
      ),
    );
    const item = h("li", { class: "heading" }, exampleOf(example), about);
    return item;
  }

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
    field("Model", select([["", "All"], ...models], "", { name: "model" })),
    field("Origin", select(ORIGINS, "", { name: "taught" })),
  );
  const summary = h("div", { class: "stack" }, h("div", { class: "row end" }, forgetAll), status);
  await load();
  return [
    heading("Memory", "Every stored example, whether it was uploaded or taught."),
    errors,
    h("div", { class: "card stack" }, form, summary, list, h("div", { class: "row" }, more)),
  ];
}
