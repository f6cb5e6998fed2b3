// The controls by which every kind of reply is corrected.
import { toast } from "../../parts/dialog.js";
import { h } from "../../parts/dom.js";
import { teaching } from "../../parts/teaching.js";
import { field } from "../../parts/widgets.js";

/** Makes controls that teach the request with some more fields. A refusal shows under its control. */
export function corrector(trial, { model, request, replies }, onTaught) {
  const live = replies.find(({ version }) => version === model.live_version);
  const taught = () => {
    toast("Taught. It is in use already, and can be deleted from the memory.");
    return onTaught();
  };

  function teach(fieldsOf, refusals) {
    // Teaching an uploaded row again would make it outlive its task's rollback.
    const exampleOf = () => {
      const example = { ...request, ...fieldsOf() };
      if (!live || !trial.isStored?.(example, live)) return example;
      toast("That is stored and in use already, so nothing was changed.");
    };
    return teaching(model.name, exampleOf, refusals, taught);
  }

  return {
    /** `choices` are pairs of a button's words and its fields, or a function that gives them. */
    offers(choices) {
      const refusals = h("div");
      const button = ([words, fields]) => {
        const onclick = teach(fields instanceof Function ? fields : () => fields, refusals);
        return h("button", { class: "offer", onclick }, words);
      };
      return [h("div", { class: "row" }, choices.map(button)), refusals];
    },

    typed(label, [input, ...others], fieldsOf) {
      const refusals = h("div");
      const onsubmit = teach(() => fieldsOf(input.value), refusals);
      const line = h("div", { class: "inline" }, field(label, input), h("button", {}, "Teach"));
      return [h("form", { class: "stack tight", onsubmit }, line, others), refusals];
    },
  };
}

/** Whether two texts are one, but for case, spacing and the marks at the end. */
export function isSameText(one, other) {
  const plain = (words) =>
    words
      .toLowerCase()
      .replace(/[\s.!?]+$/, "")
      .trim()
      .split(/\s+/)
      .join(" ");
  return plain(one) === plain(other);
}
