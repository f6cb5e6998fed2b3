// Forgetting a phrase, and replacing the weights that learned it. Each asks first.
import { call, path } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { text } from "./widgets.js";

const NOUNS = [
  ["rows", "example"],
  ["passages", "passage"],
  ["review_requests", "review request"],
  ["task_notes", "task note"],
  ["wordings", "served wording"],
];
const PURGING = "Its older versions are then deleted, so you can't roll back to them.";

/** Whether anything was forgotten. With no `model`, it is from all of them. */
export async function forgetPhrase(contains, model) {
  const wanted = { contains, model: model || null };
  const { counts, trained_models } = await call("POST", "memory/forget", { ...wanted, dry_run: true });
  if (!listed(counts).length && !trained_models.length) {
    toast("Nothing that is stored holds this phrase.");
    return false;
  }
  const purge = h("input", { type: "checkbox" });
  const content = [
    h("div", { class: "notice" }, text(contains)),
    h(
      "p",
      {},
      `${listed(counts).join(", ") || "No stored text"} in `,
      model ? text(model) : "all models",
      ". No rollback brings any of it back.",
    ),
    trained_models.length > 0 && [
      h("p", {}, "The weights of ", text(trained_models.join(", ")), " were trained on it."),
      h("label", {}, purge, ` Retrain each. ${PURGING}`),
    ],
  ];
  if (!(await ask("Forget all that holds this phrase?", content, "Forget", { isDangerous: true }))) return false;
  const done = await call("POST", "memory/forget", { ...wanted, purge: purge.checked });
  const links = done.tasks.map((id) => [" ", h("a", { href: `#/tasks/${id}` }, `Task ${id} retrains.`)]);
  toast(`Forgot ${listed(done.counts).join(", ") || "no stored text"}.`, links);
  return true;
}

/** Whether the retraining was queued. */
export async function purgeModel({ name }) {
  const content = h("p", {}, text(name), ` is trained afresh on the rows in use. ${PURGING}`);
  if (!(await ask("Retrain and purge?", content, "Retrain", { isDangerous: true }))) return false;
  await call("POST", path`models/${name}/retrain`, { purge: true });
  return true;
}

function listed(counts) {
  return NOUNS.filter(([name]) => counts[name]).map(([name, noun]) => counted(counts[name], noun));
}
