// A report's sentences, with a link for each stored example that they name by its id.
import { h } from "./dom.js";
import { text } from "./widgets.js";

// Users' text is in quotes, and is passed over.
const PARTS = /(\B'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\b(?:examples?|case) (\d+(?:, \d+)*)/g;

export function noteOf(sentence) {
  const nodes = [];
  let end = 0;
  for (const { 0: whole, 2: ids, index } of sentence.matchAll(PARTS)) {
    if (!ids) continue;
    const links = ids.split(", ").map((id, at) => [at > 0 && ", ", h("a", { href: `#/memory/${id}` }, id)]);
    nodes.push(sentence.slice(end, index + whole.length - ids.length), links);
    end = index + whole.length;
  }
  return text([nodes, sentence.slice(end)]);
}
