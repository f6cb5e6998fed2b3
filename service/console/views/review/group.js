// One group of like requests in the review queue, and its keys.
import { h } from "../../parts/dom.js";
import { counted } from "../../parts/format.js";
import { keyed, text } from "../../parts/widgets.js";

const STEPS = new Map([
  ["j", 1],
  ["arrowdown", 1],
  ["k", -1],
  ["arrowup", -1],
]);
const DISMISSAL = {
  route: "review/dismiss",
  outcome: ({ ids }) => `Dismissed ${counted(ids.length, "text")}`,
};

/** `unticked` holds ids, and outlives the card. `settle` takes the group, the ticked ids, and a decision. */
export function groupCard(group, unticked, settle) {
  const { model, count, requests, reviewer } = group;
  const decide = (decision) => {
    const ids = requests.map(({ id }) => id).filter((id) => !unticked.has(id));
    settle(group, ids, decision);
  };
  const offers = reviewer
    .offers(group)
    .map(([words, decision], at) =>
      keyed(at + 1, { class: "offer", onclick: () => decide(decision) }, words),
    );
  const { nodes, verb, more, decisionFor } = reviewer.typing(group);
  const [typed] = nodes;
  const dismiss = keyed("D", { class: "quiet", type: "button", onclick: () => decide(DISMISSAL) }, "Dismiss");
  const onsubmit = (event) => {
    event.preventDefault();
    if (typed.value.trim()) decide(decisionFor(typed.value.trim()));
    else typed.focus();
  };

  function line(request) {
    const onchange = ({ target }) => unticked[target.checked ? "delete" : "add"](request.id);
    const box = h("input", { type: "checkbox", checked: !unticked.has(request.id), onchange });
    const times = request.count > 1 && `${request.count} times`;
    const notes = h("span", { class: "row end muted small" }, times, reviewer.why(request));
    return h("li", { class: "spread" }, h("label", {}, box, text(request.text)), notes);
  }

  function onkeydown(event) {
    const key = event.key.toLowerCase();
    if (event.target === typed) return key === "escape" && item.focus();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const button = key === "d" ? dismiss : offers[Number(key) - 1];
    if (STEPS.has(key)) (STEPS.get(key) > 0 ? item.nextElementSibling : item.previousElementSibling)?.focus();
    else if (key === "l") typed.focus();
    else if (!button) return;
    else if (!event.repeat) button.click(); // a key held down must not empty the queue
    event.preventDefault();
  }
  const typing = h("form", { class: "row", onsubmit }, nodes, h("button", {}, verb), more, dismiss);
  const item = h(
    "li",
    { class: `card stack group ${model.kind}`, tabindex: 0, "aria-label": requests[0].text, onkeydown },
    h("p", { class: "muted small" }, `${counted(count, "request")} to `, text(model.name)),
    h("ul", { class: "requests capped" }, requests.map(line)),
    h("div", { class: "heading" }, h("div", { class: "row" }, offers), typing),
  );
  return item;
}
