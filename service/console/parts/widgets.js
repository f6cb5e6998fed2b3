// The small pieces that views are made of.
import { toast } from "./dialog.js";
import { fill, h } from "./dom.js";

const TONES = new Map([
  ["published", "good"],
  ["live", "good"],
  ["better", "good"],
  ["worse", "bad"],
  ["running", "info"],
  ["staged", "warn"],
  ["rolled back", "warn"],
  ["rejected", "bad"],
  ["failed", "bad"],
]);
let lastId = 0;

export function uniqueId() {
  return `id-${++lastId}`;
}

export function heading(title, summary, ...actions) {
  const words = h(
    "div",
    {},
    h("h1", { tabindex: -1 }, title),
    summary && h("p", { class: "muted" }, summary),
  );
  return h("div", { class: "heading" }, words, h("div", { class: "row" }, actions));
}

export function card(title, { summary, actions } = {}, ...content) {
  const id = uniqueId();
  const words = h("div", {}, h("h2", { id }, title), summary && h("p", { class: "muted small" }, summary));
  const top = h("div", { class: "heading" }, words, actions && h("div", { class: "row" }, actions));
  return h("section", { class: "card stack", "aria-labelledby": id }, top, content);
}

export function empty(title, explanation, ...actions) {
  const buttons = actions.length > 0 && h("div", { class: "row" }, actions);
  return h(
    "div",
    { class: "empty" },
    h("strong", {}, title),
    h("p", { class: "muted" }, explanation),
    buttons,
  );
}

export function notice(tone, ...content) {
  return h("div", { class: `notice ${tone}` }, content);
}

export function failure(error) {
  if (!("status" in error)) console.error(error); // a bug of ours, and no refusal by the server
  const style = /^[a-z]/.test(error.message) ? "sentence" : ""; // a quoted name keeps its case
  return h("div", { class: `notice bad ${style}`, role: "alert" }, error.message);
}

export function badge(word, tone = TONES.get(word) ?? "") {
  return h("span", { class: `badge ${tone}` }, word);
}

/** Users' text, set apart so that its direction can't disturb what is around it. */
export function text(words) {
  return h("bdi", { class: "text" }, words);
}

export function chips(entries) {
  const chip = ([name, note]) => h("li", {}, text(name), note && h("span", { class: "muted" }, note));
  return h("ul", { class: "chips" }, entries.map(chip));
}

export function facts(entries) {
  const fact = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, entries.filter(Boolean).map(fact));
}

export function field(label, control, hint) {
  control.id = uniqueId();
  const note = hint && h("p", { class: "muted small", id: uniqueId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, note);
}

/** `choices` are pairs of a value and its words. */
export function select(choices, chosen, attributes = {}) {
  return h("select", attributes, options(choices, chosen));
}

export function options(choices, chosen) {
  const option = ([value, words]) =>
    h("option", { value, selected: String(value) === String(chosen) }, words);
  return choices.map(option);
}

/** An input that offers `values`, and takes any other. The second node is its list. */
export function suggesting(values, attributes) {
  const list = h(
    "datalist",
    { id: uniqueId() },
    values.map((value) => h("option", { value })),
  );
  return [h("input", { list: list.id, autocomplete: "off", ...attributes }), list];
}

/** It scrolls sideways where it must, by keyboard too. */
export function table(label, titles, rows, attributes = {}) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      titles.map((title) => h("th", { scope: "col" }, title)),
    ),
  );
  const grid = h("table", { "aria-label": label, ...attributes }, head, h("tbody", {}, rows));
  return h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, grid);
}

export function row(...cells) {
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** A button that shows its shortcut. */
export function keyed(key, attributes, ...words) {
  return h(
    "button",
    { "aria-keyshortcuts": key, ...attributes },
    h("kbd", { "aria-hidden": "true" }, key),
    words,
  );
}

export function unseen(words) {
  return h("span", { class: "unseen" }, words);
}

/** A listener that does `work` once at a time, and shows in `errors` why it failed. */
export function action(errors, work) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy) return;
    const control = event.submitter ?? event.currentTarget;
    // Not `disabled`, which would take the keyboard's focus away.
    [isBusy, control.ariaBusy] = [true, "true"];
    fill(errors);
    try {
      await work(event);
    } catch (error) {
      if (errors.isConnected) fill(errors, failure(error)).scrollIntoView({ block: "nearest" });
      else if (error.name !== "AbortError") toast(failure(error)); // the page has been drawn again, or left
    }
    [isBusy, control.ariaBusy] = [false, null];
  };
}
