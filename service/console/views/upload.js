// From a file to a task. The server reads the file first, and stores nothing until the user agrees.
import { call, getAll } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { exampleOf } from "../parts/examples.js";
import { counted, KINDS, number } from "../parts/format.js";
import { problemTable } from "../parts/problems.js";
import {
  action,
  card,
  chips,
  facts,
  failure,
  field,
  heading,
  select,
  suggesting,
  text,
} from "../parts/widgets.js";

export async function uploadView({ query, signal }) {
  const models = (await getAll("models")).map((model) => model.name);
  const [errors, reading] = [h("div"), h("div", { class: "stack" })];
  const form = settingsForm(models, query.get("model"));
  let file, checking;
  let attempt; // so that sending again after a lost reply makes no second task

  function body() {
    const fields = new FormData(form);
    fields.set("file", file);
    return fields;
  }

  async function check() {
    checking?.abort();
    checking = new AbortController();
    const own = AbortSignal.any([signal, checking.signal]);
    reading.ariaBusy = "true";
    try {
      const preview = await call("POST", "tasks/check", body(), { signal: own });
      const domains = Object.keys(preview.domains).length;
      fill(reading, previewOf(preview));
      form.elements.name.placeholder = preview.name;
      form.elements.model.placeholder = preview.model;
      [whole.disabled, apart.hidden] = [false, domains < 2];
      fill(apart, `Split into ${domains} tasks`);
    } catch (error) {
      if (own.aborted) return;
      fill(reading, failure(error), error.problems && problemTable(error));
      whole.disabled = apart.hidden = true;
    }
    reading.ariaBusy = null;
  }

  function onFile(chosen) {
    [file, attempt, steps.hidden] = [chosen, randomKey(), false];
    whole.disabled = apart.hidden = true;
    fill(errors);
    fill(reading, h("p", { class: "muted" }, "Reading…"));
    check();
  }

  form.onchange = ({ target }) => {
    attempt = randomKey();
    // A check sends the whole file, so it is repeated only where it could come out otherwise.
    if (whole.disabled || ["kind", "columns", "encoding"].includes(target.name)) check();
  };
  const start = (address, destination) =>
    action(errors, async () => {
      const reply = await call("POST", address, body(), {
        headers: { "Idempotency-Key": `${attempt}-${address}` },
      });
      if (!signal.aborted) location.hash = destination(reply);
    });
  const whole = h(
    "button",
    { class: "primary", onclick: start("tasks", (task) => `#/tasks/${task.id}`) },
    "Start the task",
  );
  const apart = h("button", { onclick: start("tasks/split", () => "#/tasks") });
  const task = card("Task", {}, form, errors, h("div", { class: "row" }, whole, apart));
  const steps = h("div", { class: "split", hidden: true }, card("How it was read", {}, reading), task);
  return [heading("Upload", "Nothing is stored until you start the task."), dropZone(onFile), steps];
}

function dropZone(onFile) {
  const title = h("strong", {}, "Drop a file here, or choose one");
  const hint = h(
    "span",
    { class: "muted small" },
    "CSV, Excel, JSON, JSON Lines, Parquet, SQuAD, or an export from Rasa, Dialogflow, LUIS or Watson",
  );
  const take = (file) => {
    zone.classList.remove("over");
    if (!file) return;
    zone.classList.add("filled");
    fill(title, text(file.name));
    fill(hint, `${counted(file.size, "byte")} · Drop or choose another`);
    onFile(file);
    input.value = ""; // so that the same file can be chosen again, once it is mended
  };
  const input = h("input", { type: "file", class: "unseen", onchange: () => take(input.files[0]) });
  const listeners = {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: (event) => take(event.dataTransfer.files[0]),
  };
  const zone = h("label", { class: "drop", ...listeners }, input, title, hint);
  return zone;
}

function settingsForm(models, chosen) {
  const [model, modelList] = suggesting(models, { name: "model", value: chosen });
  const code = (name, placeholder) => h("input", { name, placeholder, class: "code", spellcheck: "false" });
  const modes = [
    ["add", "Add to them"],
    ["replace", "Replace them"],
  ];
  const stages = [
    ["", "As the server is set"],
    ["false", "Goes live"],
    ["true", "Waits to be promoted"],
  ];
  return h(
    "form",
    { class: "stack" },
    field("Name", h("input", { name: "name" }), "Use a name again to add to that domain."),
    field("Model", model, "A new name makes a new model."),
    modelList,
    field("Kind", select([["", "Tell from the rows"], ...Object.entries(KINDS)], "", { name: "kind" })),
    field("Columns", code("columns"), [
      "If they were misread, as in ",
      h("code", {}, "text=Comment,label=Topic"),
      ", or ",
      h("code", {}, "label,text"),
      " with no header.",
    ]),
    field("Encoding", code("encoding"), ["If letters look wrong, as in ", h("code", {}, "windows-1250"), "."]),
    h(
      "details",
      {},
      h("summary", {}, "More"),
      h(
        "div",
        { class: "stack" },
        field("Earlier rows of this name", select(modes, "add", { name: "mode" })),
        field("A version that passes the gate", select(stages, "", { name: "stage" })),
        field("Options", code("options", '{"backbone": "sclstm"}'), "As JSON."),
      ),
    ),
  );
}

function previewOf({ kind, format, rows, examples, domains, labels }) {
  const tally = (title, counts, least) => {
    const entries = Object.entries(counts).map(([name, count]) => [name, number(count)]);
    return entries.length >= least && [h("h3", {}, title), chips(entries)];
  };
  return [
    h("p", { role: "status" }, h("strong", {}, KINDS[kind]), " examples, from ", text(format)),
    facts([
      ["Usable rows", number(rows.accepted)],
      ["Duplicates", number(rows.duplicates)],
      ["With problems", number(rows.skipped)],
    ]),
    rows.skipped > 0 && [h("h3", {}, "Rows that will be skipped"), problemTable(rows)],
    tally("Domains", domains, 2),
    tally("Labels", labels, 1),
    h("h3", {}, "First rows"),
    h(
      "ol",
      { class: "entries" },
      examples.map((example) => h("li", {}, exampleOf(example))),
    ),
  ];
}

function randomKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs HTTPS
}
