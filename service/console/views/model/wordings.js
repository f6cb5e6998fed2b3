// What a generation model has served, which acts lack a wording, and which sources it may use.
import { isAdmin } from "../../parts/access.js";
import { call, get, path, withQuery } from "../../parts/api.js";
import { toast } from "../../parts/dialog.js";
import { fill, h } from "../../parts/dom.js";
import { counted, number } from "../../parts/format.js";
import { SOURCES } from "../../parts/sources.js";
import { teaching } from "../../parts/teaching.js";
import { action, badge, card, empty, failure, field, row, select, table, text } from "../../parts/widgets.js";

const PAGE_SIZE = 20;
const SHAPES_SHOWN = 20;
const LARGEST_PAGE = 1000;
const NAMES = Object.keys(SOURCES);

export function wordingsTab({ model, signal }) {
  return Promise.all([wordingsCard(model, signal), plainShapes(model), sourcesCard(model)]);
}

function sourcesCard({ name, sources }) {
  const errors = h("div");
  const choice = (value) => {
    const checked = (sources ?? NAMES).includes(value);
    const box = h("input", { type: "checkbox", name: "source", value, checked, disabled: !isAdmin() });
    return h("label", { class: "row" }, box, value, h("span", { class: "muted small" }, SOURCES[value][1]));
  };
  const save = async () => {
    const chosen = new FormData(form).getAll("source");
    await call("PATCH", path`models/${name}`, { sources: chosen.length < NAMES.length ? chosen : null });
    toast("The sources are saved, and in use already.");
  };
  const form = h(
    "form",
    { class: "stack tight", onsubmit: action(errors, save) },
    NAMES.map(choice),
    isAdmin() && h("div", { class: "row" }, h("button", {}, "Save sources")),
  );
  const summary = "For requests that name none. An act that none of the ticked ones can word gets a 409.";
  return card("Allowed sources", { summary }, form, errors);
}

async function wordingsCard({ name }, signal) {
  const [errors, list] = [h("div"), h("ol", { class: "entries", "aria-label": "Wordings" })];
  const status = h("div", { role: "status", tabindex: -1 });
  const more = h("button", { hidden: true, onclick: action(errors, () => load(cursor)) }, "Show more");
  const filter = select([["", "Any"], ...NAMES.map((one) => [one, one])], "", {
    onchange: () => load().then(() => fill(errors), showFailure),
  });
  const showFailure = (error) => signal.aborted || fill(errors, failure(error));
  let cursor;
  let turn = 0;

  async function load(from, limit = PAGE_SIZE) {
    const own = ++turn;
    const wanted = { source: filter.value, cursor: from, limit };
    const page = await get(path`models/${name}/wordings`, wanted, signal);
    if (own !== turn) return;
    const entries = page.items.map(entry);
    fill(list, from && [...list.children], entries);
    if (from) entries[0]?.focus();
    cursor = page.next;
    more.hidden = !cursor;
    const none = empty(
      "None so far",
      "Requests that name a version, as the playground's do, are not counted.",
    );
    fill(status, list.children.length === 0 && none);
  }

  function entry({ act, domains, source, count, pinned, replaced_by, example }) {
    const refusals = h("div");
    // One pin can change what other entries show, so all are read again.
    const onTaught = async () => {
      const place = [...list.children].indexOf(item);
      toast("Pinned. It is in use already, and can be deleted from the memory.");
      await load(undefined, Math.min(list.children.length, LARGEST_PAGE));
      (list.children[place] ?? status).focus();
    };
    const teach = (exampleOf) => teaching(name, exampleOf, refusals, onTaught);
    const input = h("input", { required: true, dir: "auto", value: replaced_by ?? example.text });
    const editor = h(
      "form",
      { class: "inline", hidden: true, onsubmit: teach(() => ({ ...example, text: input.value })) },
      field("Your wording, with each [stand-in] once", input),
      h("button", {}, "Pin"),
    );
    const edit = () => {
      editor.hidden = !editor.hidden;
      input.focus();
    };
    const isApproved = pinned && !replaced_by;
    const words = h(
      "div",
      { class: "example" },
      h("div", {}, text(example.text)),
      h("code", { class: "muted" }, text([act, ...domains].join(" · "))),
      replaced_by && h("p", { class: "muted small" }, "Now pinned: ", text(replaced_by)),
    );
    const about = h(
      "div",
      { class: "row end muted small" },
      counted(count, "time"),
      badge(source, SOURCES[source]?.[0]),
      isApproved ? badge("pinned", "good") : h("button", { onclick: teach(() => example) }, "Approve"),
      h("button", { class: "quiet", onclick: edit }, "Rewrite"),
    );
    const top = h("div", { class: "heading" }, words, about);
    const item = h("li", { class: "stack tight", tabindex: -1 }, top, editor, refusals);
    return item;
  }

  await load().catch(showFailure);
  const summary = "Commonest first. An approved wording serves every act of its shape, with any values.";
  const actions = field("Source", filter);
  return card(
    "Served wordings",
    { summary, actions },
    errors,
    status,
    list,
    h("div", { class: "row" }, more),
  );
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
