// Trains a model afresh on the rows in use, after asking.
import { call, path } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { field, text } from "./widgets.js";

export const PURGING = "Its older versions are then deleted, so you can't roll back to them.";

/** Whether the retraining was queued. */
export async function retrain({ name }, isPurging = false) {
  const [stage, purge] = [
    h("input", { type: "checkbox" }),
    h("input", { type: "checkbox", checked: isPurging }),
  ];
  const options = h("input", { class: "code", placeholder: '{"epochs": 5}', spellcheck: "false" });
  options.oninput = () => options.setCustomValidity(parsed(options.value) ? "" : "Write a JSON object.");
  const content = [
    h("p", {}, text(name), " is trained afresh on the rows in use. The live version serves meanwhile."),
    h("label", { class: "choice" }, stage, "Have the new version wait to be promoted."),
    h("label", { class: "choice" }, purge, `Purge. ${PURGING}`),
    field("Options", options, "As JSON, if any are to change."),
  ];
  if (!(await ask("Retrain this model?", content, "Retrain", { isDangerous: isPurging }))) return false;
  const body = { stage: stage.checked || null, purge: purge.checked, options: parsed(options.value) };
  await call("POST", path`models/${name}/retrain`, body);
  return true;
}

function parsed(json) {
  try {
    const value = JSON.parse(json.trim() || "{}");
    return value.constructor === Object ? value : null;
  } catch {
    return null;
  }
}
