// From files to a task. The server reads them first, and stores nothing until the user agrees.
import { call, getAll, randomKey } from "../parts/api.js";
import { columnPicker, refusalOf } from "../parts/columns.js";
import { ask } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { dropZone, withFiles } from "../parts/files.js";
import { action, card, heading } from "../parts/widgets.js";
import { previewOf, replacementOf } from "./upload/preview.js";
import { settingsForm } from "./upload/settings.js";

const FORMATS =
  "Examples or an FAQ in CSV, Excel, JSON or Parquet; another bot's export; or documents in Markdown, HTML, PDF, Word or text";
const CLICK_MS = 250; // a field is often left by pressing Start, which must not move before it is let go

export async function uploadView({ query, signal }) {
  const settings = settingsForm(await getAll("models"), query);
  const [errors, verdict, reading] = [h("div"), h("div", { class: "stack" }), h("div", { class: "stack" })];
  const picker = columnPicker(settings.form.elements.columns, () => checked());
  const body = () => withFiles(settings.form, files);
  let files, latest;
  let attempt; // so that sending again after a lost reply makes no second task

  /** Gives the preview, or null for a refusal. A check sends the files, so it is repeated only if need be. */
  function checked() {
    const signature = settings.signature();
    if (latest?.signature !== signature) {
      latest?.stop.abort();
      const stop = new AbortController();
      latest = { signature, stop, preview: check(AbortSignal.any([signal, stop.signal])) };
      attempt = randomKey();
    }
    return latest.preview;
  }

  async function check(own) {
    let preview = null;
    reading.ariaBusy = "true";
    try {
      preview = await call("POST", "tasks/check", body(), { signal: own });
      fill(verdict, preview.replaces && replacementOf(preview));
      fill(reading, previewOf(preview));
      picker.show(preview);
    } catch (error) {
      if (own.aborted) return null;
      if (error.status !== 422) latest.signature = null; // it may work the next time
      fill(verdict, refusalOf(error));
      fill(reading);
      picker.show(error, true);
    }
    const domains = Object.keys(preview?.domains ?? {}).length;
    fill(apart, `Split into ${domains} tasks`).hidden = domains < 2 || settings.isReplacing();
    reading.ariaBusy = null;
    if (preview) settings.follow(preview);
    return preview;
  }

  function onFiles(chosen) {
    latest?.stop.abort();
    [files, latest, steps.hidden, apart.hidden] = [chosen, null, false, true];
    settings.clearFileFields();
    picker.clear();
    for (const one of [errors, verdict]) fill(one);
    fill(reading, h("p", { class: "muted" }, "Reading…"));
    checked();
  }

  settings.form.addEventListener("change", () => {
    attempt = randomKey();
    setTimeout(checked, CLICK_MS);
  });
  const start = (address, destination) =>
    action(errors, async () => {
      if (!settings.form.reportValidity()) return;
      const preview = await checked();
      if (!preview) return verdict.scrollIntoView({ block: "center" });
      const fields = body();
      const confirm = () =>
        ask("Replace this domain?", replacementOf(preview), "Replace", { isDangerous: true });
      if (preview.replaces?.dropped && !(await confirm())) return;
      const reply = await call("POST", address, fields, {
        headers: { "Idempotency-Key": `${attempt}-${address}` },
      });
      if (!signal.aborted) location.hash = destination(reply);
    });
  const whole = h(
    "button",
    { class: "primary", onclick: start("tasks", ({ id }) => `#/tasks/${id}`) },
    "Start the task",
  );
  const apart = h("button", { onclick: start("tasks/split", () => "#/tasks") });
  const steps = h(
    "div",
    { class: "split", hidden: true },
    card("How it was read", {}, verdict, picker.element, reading),
    card("Task", {}, settings.form, errors, h("div", { class: "row" }, whole, apart)),
  );
  return [
    heading("Upload", "Nothing is stored until you start the task."),
    dropZone(FORMATS, onFiles, { isForMany: true }),
    steps,
  ];
}
