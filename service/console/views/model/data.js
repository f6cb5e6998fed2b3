// A model's domains and labels, and the ways to download, replace, rename and remove them.
import { isAdmin } from "../../parts/access.js";
import { call, download, getAll, path, withQuery } from "../../parts/api.js";
import { ask, toast } from "../../parts/dialog.js";
import { h } from "../../parts/dom.js";
import { counted } from "../../parts/format.js";
import { action, card, empty, field, select, suggesting, text } from "../../parts/widgets.js";

const FORMATS = [
  ["csv", "CSV"],
  ["jsonl", "JSON Lines"],
  ["rasa", "Rasa YAML"],
];
const FILTERED_FROM = 12; // labels

export async function dataTab({ model, refresh }) {
  const domains = await getAll(path`models/${model.name}/domains`);
  const errors = h("div");
  const changing = (change) => action(errors, async () => (await change()) && refresh());
  const removal = h("button", { onclick: action(errors, () => deleteModel(model)) }, "Delete model");
  return [
    errors,
    domainsCard(model, domains, changing),
    model.labels.length > 0 && labelsCard(model, domains, changing),
    downloadCard(model),
    isAdmin() &&
      card("Delete this model", { summary: "With all its rows, tasks and versions.", actions: removal }),
  ];
}

function domainsCard(model, domains, changing) {
  const entry = (domain) => {
    const { name, rows, labels } = domain;
    const labelCount = Object.keys(labels).length;
    const href = withQuery("#/upload", { model: model.name, replace: name });
    const onclick = changing(() => retire(model, domain));
    return line(
      text(name),
      [counted(rows, "row"), labelCount > 0 && ` · ${counted(labelCount, "label")}`],
      isAdmin() && [
        h("a", { class: "button quiet", href, "aria-label": `Replace ${name}` }, "Replace"),
        h("button", { class: "quiet", onclick, "aria-label": `Retire ${name}` }, "Retire"),
      ],
    );
  };
  const content = domains.length
    ? h("ol", { class: "entries" }, domains.map(entry))
    : empty("No domains yet", "Each name that you upload under is a domain.");
  return card("Domains", { summary: "The uploaded rows that the live version uses, by task name." }, content);
}

function labelsCard(model, domains, changing) {
  const rowsOf = new Map();
  for (const [label, rows] of domains.flatMap((domain) => Object.entries(domain.labels))) {
    rowsOf.set(label, rows + (rowsOf.get(label) ?? 0));
  }
  const entries = model.labels.map((label) => {
    const link = h("a", { href: withQuery("#/memory", { model: model.name, label }) }, text(label));
    const onclick = changing(() => rename(model, label));
    const button =
      isAdmin() &&
      h("button", { class: "quiet", onclick, "aria-label": `Rename or merge ${label}` }, "Rename or merge");
    return line(link, rowsOf.has(label) ? counted(rowsOf.get(label), "uploaded row") : "only taught", button);
  });
  const oninput = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    model.labels.forEach((label, at) => (entries[at].hidden = !label.toLowerCase().includes(wanted)));
  };
  const actions =
    entries.length >= FILTERED_FROM &&
    h("input", { type: "search", placeholder: "Find a label", "aria-label": "Find a label", oninput });
  return card("Labels", { actions }, h("ol", { class: "entries long" }, entries));
}

function downloadCard({ name, kind, domains }) {
  const errors = h("div");
  const task = select([["", "All, with the taught ones"], ...domains.map((one) => [one, one])]);
  const format = select(FORMATS.filter(([one]) => one !== "rasa" || kind === "classification"));
  const save = () => {
    const address = withQuery(path`models/${name}/rows`, { format: format.value, task: task.value });
    return download(address, `${task.value || name}.${format.value === "rasa" ? "yml" : format.value}`);
  };
  const fields = h("div", { class: "columns" }, field("Rows", task), field("Format", format));
  const form = h(
    "form",
    { class: "inline", onsubmit: action(errors, save) },
    fields,
    h("button", {}, "Download"),
  );
  return card(
    "Download the rows in use",
    { summary: "The file uploads again to the same rows." },
    form,
    errors,
  );
}

function line(title, note, buttons) {
  const words = h("div", { class: "row" }, title, h("span", { class: "muted small" }, note));
  return h("li", { class: "heading" }, words, h("div", { class: "row" }, buttons));
}

async function retire(model, { name, rows }) {
  const content = [
    h("p", {}, `The ${counted(rows, "row")} of `, text(name), " go out of use at once, in every version."),
    h(
      "p",
      { class: "muted" },
      "Only uploading them again brings them back. Retrain to take them out of the weights too.",
    ),
  ];
  if (!(await ask("Retire this domain?", content, "Retire", { isDangerous: true }))) return false;
  await call("DELETE", path`models/${model.name}/domains/${name}`);
  toast(text(name), " is retired.");
  return true;
}

async function rename(model, label) {
  const others = model.labels.filter((one) => one !== label);
  const [input, list] = suggesting(others, { required: true, autofocus: true });
  const hint = "Give another label's name to merge the two.";
  const content = [
    h("p", {}, text(label), " changes in every row and version, at once."),
    field("New name", input, hint),
    list,
  ];
  if (!(await ask("Rename or merge this label", content, "Continue"))) return false;
  const to = input.value.trim();
  const address = path`models/${model.name}`;
  // Another tab may have made that label since this page was drawn.
  const isMerge = to !== label && (await call("GET", address)).labels.includes(to);
  const effect = h(
    "p",
    {},
    "The rows of ",
    text(label),
    " join those of ",
    text(to),
    ". No rollback parts them again.",
  );
  if (isMerge && !(await ask("Merge these labels?", effect, "Merge", { isDangerous: true }))) return false;
  await call("PATCH", `${address}/labels`, { from: label, to });
  toast(text(label), isMerge ? " is merged into " : " is now ", text(to), ".");
  return true;
}

async function deleteModel({ name }) {
  const input = h("input", { required: true, autofocus: true, autocomplete: "off" });
  input.oninput = () => input.setCustomValidity(input.value.trim() === name ? "" : "That is not its name.");
  const effect = h(
    "p",
    {},
    text(name),
    " stops answering, and all its rows, tasks and versions are deleted for good.",
  );
  const content = [effect, field("Type its name to confirm", input)];
  if (!(await ask("Delete this model?", content, "Delete", { isDangerous: true }))) return;
  await call("DELETE", path`models/${name}`);
  toast(text(name), " is deleted.");
  location.hash = "#/models";
}
