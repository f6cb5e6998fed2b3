// Numbers, times and scores as people read them.
import { h } from "./dom.js";

export const KINDS = { generation: "Generation", classification: "Classification", qa: "Question answering" };

// The first that a report has is the one that the gate goes by.
const SCORES = new Map([
  ["served_bleu", { title: "Served BLEU", scale: 100 }],
  ["accuracy", { title: "Accuracy %" }],
  ["f1", { title: "F1" }],
  ["bleu", { title: "Network's BLEU", scale: 100 }],
  ["ser", { title: "Network's slot errors %", isError: true }],
  ["plain", { title: "Plain replies %", isError: true }],
  ["entity_f1", { title: "Entity F1" }],
  ["entity_precision", { title: "Entity precision %" }],
  ["entity_recall", { title: "Entity recall %" }],
  ["unadapted_accuracy", { title: "Unadapted accuracy %" }],
  ["unadapted_f1", { title: "Unadapted F1" }],
  ["no_answer", { title: "No answer %" }],
  ["right", { title: "Wholly right %" }],
  ["exact_match", { title: "Exact match %" }],
  ["macro_f1", { title: "Macro F1" }],
  ["out_of_scope", { title: "Flagged out of scope %" }],
  ["out_of_scope_recall", { title: "Out-of-scope recall %" }],
  ["in_scope_flagged", { title: "Wrongly flagged %" }],
  ["in_scope_accuracy", { title: "In-scope accuracy %" }],
  ["no_answer_recall", { title: "No-answer recall %" }],
]);
// An evaluation scores what is served, where a task's report scores the network alone.
const SERVED_TITLES = { bleu: "BLEU", ser: "Slot errors %" };

/** The title of one of an evaluation's scores. */
export function titleOf(name) {
  return SERVED_TITLES[name] ?? SCORES.get(name)?.title ?? wordsOf(name);
}

export function scoreOf(name, value) {
  return value?.toFixed(SCORES.get(name)?.scale ? 3 : 1) ?? "–";
}

export function wordsOf(name) {
  return name.replaceAll("_", " ");
}

/** How to show each score that some of these tasks have. Points run from 0 to 100, and more is better. */
export function measuresOf(tasks) {
  const isGiven = (name) => tasks.some((task) => (task.after?.[name] ?? null) !== null);
  const names = new Set([...SCORES.keys(), ...tasks.flatMap((task) => Object.keys(task.after ?? {}))]);
  return [...names].filter(isGiven).map((name) => {
    const { title = name, scale = 1, isError = false } = SCORES.get(name) ?? {};
    const points = (value) => (isError ? 100 - value : scale * value);
    return {
      name,
      title,
      points,
      isAccuracy: name.endsWith("accuracy"),
      shown: (value) => scoreOf(name, value),
    };
  });
}

export function number(value) {
  return value.toLocaleString("en");
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

export function moment(iso) {
  const date = new Date(iso);
  const brief = date.toLocaleString("en-GB", {
    day: "numeric",
    month: "short",
    hour: "2-digit",
    minute: "2-digit",
  });
  return h("time", { datetime: iso, title: date.toString(), class: "muted" }, brief);
}
