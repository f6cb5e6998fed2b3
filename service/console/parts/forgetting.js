// Forgets a phrase, after showing what holds it.
import { call } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { PURGING } from "./retraining.js";
import { text } from "./widgets.js";

const NOUNS = [
  ["rows", "example"],
  ["passages", "passage"],
  ["review_requests", "review request"],
  ["evaluation_rows", "evaluation row"],
  ["task_notes", "task note"],
  ["wordings", "served wording"],
];

/** Whether anything was forgotten. With no `model`, it is from all of them. */
export async function forgetPhrase(contains, model) {
  const wanted = { contains, model: model || null };
  const { counts, trained_models } = await call("POST", "memory/forget", { ...wanted, dry_run: true });
  if (!listed(counts).length && !trained_models.length) {
    toast("Nothing that is stored holds this phrase as whole words.");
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
      h("label", { class: "choice" }, purge, `Retrain each. ${PURGING}`),
    ],
  ];
  if (!(await ask("Forget all that holds this phrase?", content, "Forget", { isDangerous: true })))
    return false;
  const done = await call("POST", "memory/forget", { ...wanted, purge: purge.checked });
  const links = done.tasks.map((id) => [" ", h("a", { href: `#/tasks/${id}` }, `Task ${id} retrains.`)]);
  toast(`Forgot ${listed(done.counts).join(", ") || "no stored text"}.`, links);
  return true;
}

function listed(counts) {
  return NOUNS.filter(([name]) => counts[name]).map(([name, noun]) => counted(counts[name], noun));
}
