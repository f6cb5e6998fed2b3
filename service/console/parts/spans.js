// Lets the operator name some words of a passage, and say which where they occur more than once.
import { fill, h } from "./dom.js";
import { marked } from "./examples.js";
import { uniqueId } from "./widgets.js";

const [CHARS_AROUND, MOST_SHOWN] = [40, 50];
const WORD = /[\p{L}\p{N}]/u;

/** Gives `nodes` for a form, the input first, and the `span()` that they name, counted in characters. */
export function spanPicker(passage) {
  const input = h("input", { required: true, autocomplete: "off", oninput: () => offerPlaces() });
  const places = h("div", { class: "stack tight capped", role: "radiogroup", "aria-label": "Which one?" });
  const name = uniqueId();

  function offerPlaces() {
    const words = input.value.trim();
    const starts = occurrences(passage, words).map((unit) => [...passage.slice(0, unit)].length);
    const choice = (start) =>
      h(
        "label",
        { class: "choice" },
        h("input", { type: "radio", name, value: start, required: true }),
        marked(passage, start, start + [...words].length, CHARS_AROUND),
      );
    const question = h("p", { class: "muted small" }, "These words occur more than once. Which do you mean?");
    fill(places, starts.length > 1 && [question, starts.map(choice)]);
  }

  const span = () => {
    const chosen = places.querySelector(":checked");
    return { text: input.value.trim(), start: chosen ? Number(chosen.value) : undefined };
  };
  return { nodes: [input, places], span };
}

/** Places inside longer words count only if there is no other. */
function occurrences(passage, words) {
  const all = [];
  for (let at = passage.indexOf(words); words && at >= 0; at = passage.indexOf(words, at + words.length))
    all.push(at);
  const whole = all.filter((at) => !WORD.test((passage[at - 1] ?? "") + (passage[at + words.length] ?? "")));
  return (whole.length ? whole : all).slice(0, MOST_SHOWN);
}
