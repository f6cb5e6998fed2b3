// The review queue, made to be worked through without the mouse.
import { call, get, getAll } from "../parts/api.js";
import { toast } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { counted, percent } from "../parts/format.js";
import { action, badge, empty, heading, suggesting, text } from "../parts/widgets.js";

const KEYS = [
  ["J K", "move"],
  ["1 2 3", "take a suggestion"],
  ["L", "type a label"],
  ["D", "dismiss"],
];
const STEPS = new Map([
  ["j", 1],
  ["arrowdown", 1],
  ["k", -1],
  ["arrowup", -1],
]);

export async function reviewView({ refresh }) {
  const [page, models] = await Promise.all([get("review", { limit: 50 }), getAll("models")]);
  const again = page.enabled && h("button", { onclick: () => refresh() }, "Refresh");
  const top = heading(
    "Review",
    "Requests that a classifier was not sure of. Label them, and it knows them at once.",
    again,
  );
  if (!page.items.length) return [top, h("div", { class: "card" }, nothingWaits(page.enabled))];

  const labelsOf = (name) => models.find((model) => model.name === name)?.labels ?? [];
  const groups = page.items.map((group) => groupCard(group, labelsOf(group.model), refresh));
  groups[0].dataset.start = "";
  const key = ([keys, effect]) =>
    h(
      "li",
      {},
      keys.split(" ").map((one) => h("kbd", {}, one)),
      effect,
    );
  return [
    top,
    h("ul", { class: "legend keys", "aria-label": "Keys" }, KEYS.map(key)),
    h("ol", { class: "stack", "aria-label": "Groups of requests" }, groups),
    page.next && h("p", { class: "muted" }, "More will follow once these are done."),
  ];
}

function nothingWaits(isOn) {
  if (isOn)
    return empty("Nothing to review", "Low-score and out-of-scope requests to /classify will gather here.");
  const setting = h("code", {}, "EVERLEARN_REVIEW_SIZE=1000");
  return empty("The review queue is off", [
    "It stores your users' text. To turn it on, start the server with ",
    setting,
    ".",
  ]);
}

function groupCard({ model, count, suggestions, requests }, labels, refresh) {
  const errors = h("div");
  const boxes = requests.map(() => h("input", { type: "checkbox", checked: true }));
  const lines = requests.map((request, index) => requestLine(request, boxes[index]));

  // One listener for every way to settle the group, so that two keys in a row can't both act.
  const settle = action(errors, async ({ submitter }) => {
    const label = submitter === dismiss ? null : submitter.value || typed.value.trim();
    const ticked = [...requests.keys()].filter((index) => lines[index].isConnected && boxes[index].checked);
    if (label === "") return typed.focus();
    if (!ticked.length) return toast("Tick the requests that this is for.");
    const ids = ticked.map((index) => requests[index].id);
    try {
      const { notes = [] } = await (label
        ? call("POST", "review/label", { ids, label })
        : call("POST", "review/dismiss", { ids }));
      toast(
        label
          ? [`Taught ${counted(ids.length, "text")} as `, text(label), notes.map((note) => [", but ", text(note)])]
          : `Dismissed ${counted(ids.length, "text")}`,
      );
    } catch (error) {
      if (error.status !== 404) throw error;
      toast("Those had left the queue already, so nothing was changed.");
    }
    for (const index of ticked) lines[index].remove();
    for (const box of boxes) box.checked = true;
    typed.value = "";
    if (lines.some((line) => line.isConnected)) return item.focus();
    const next = item.nextElementSibling ?? item.previousElementSibling;
    if (item.contains(document.activeElement) || document.activeElement === document.body) next?.focus();
    item.remove();
    if (!next) refresh();
  });

  const keyed = (key, attributes, ...words) =>
    h("button", { "aria-keyshortcuts": key, ...attributes }, h("kbd", { "aria-hidden": "true" }, key), words);
  const offers = suggestions.map(({ label, score }, index) =>
    keyed(
      index + 1,
      { class: "offer", value: label },
      text(label),
      h("span", { class: "muted" }, percent(score)),
    ),
  );
  const [typed, list] = suggesting(labels, { placeholder: "Another label", "aria-label": "Another label" });
  const dismiss = keyed("D", { class: "quiet" }, "Dismiss");
  const picking = h("form", { class: "row", onsubmit: settle }, offers);
  const typing = h(
    "form",
    { class: "row", onsubmit: settle },
    typed,
    list,
    h("button", {}, "Label"),
    dismiss,
  );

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
  const item = h(
    "li",
    { class: "card stack group", tabindex: 0, "aria-label": requests[0].text, onkeydown },
    h("p", { class: "muted small" }, `${counted(count, "request")} to `, text(model)),
    h("ul", { class: "requests capped" }, lines),
    h("div", { class: "heading" }, picking, typing),
    errors,
  );
  return item;
}

function requestLine({ text: words, count, score, out_of_scope }, box) {
  const why = out_of_scope ? badge("out of scope", "warn") : badge(`${percent(score)} sure`);
  const notes = h("span", { class: "row end muted small" }, count > 1 && `${count} times`, why);
  return h("li", { class: "spread" }, h("label", {}, box, text(words)), notes);
}
