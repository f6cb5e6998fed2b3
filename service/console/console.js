// Shows the view that the address names. A view is an async function that returns its nodes.
import { identify, isAdmin, mayManageKeys } from "./parts/access.js";
import { closeDialogs } from "./parts/dialog.js";
import { fill, h } from "./parts/dom.js";
import { keyButton } from "./parts/key.js";
import { mountShell } from "./parts/shell.js";
import { empty, failure, heading, text } from "./parts/widgets.js";
import { keysView } from "./views/keys.js";
import { exampleView, memoryView } from "./views/memory.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { playgroundView } from "./views/playground.js";
import { reviewView } from "./views/review.js";
import { taskView } from "./views/task.js";
import { tasksView } from "./views/tasks.js";
import { uploadView } from "./views/upload.js";

const SECTIONS = new Map([
  ["models", { title: "Models", list: modelsView, one: modelView }],
  ["upload", { title: "Upload", list: uploadView, may: isAdmin }],
  ["tasks", { title: "Tasks", list: tasksView, one: taskView }],
  ["playground", { title: "Playground", list: playgroundView }],
  ["memory", { title: "Memory", list: memoryView, one: exampleView }],
  ["review", { title: "Review", list: reviewView }],
  ["keys", { title: "Keys", list: keysView, may: mayManageKeys }],
]);

const links = [...SECTIONS].map(([name, { title, may }]) =>
  h("a", { href: `#/${name}`, hidden: Boolean(may) }, title),
);
const who = h("p", { class: "who muted" });
const main = mountShell(links, [who, h("a", { href: "docs" }, "API reference"), keyButton]);
let leaving = new AbortController();
let visit = 0; // counts addresses, so that a slow change refreshes only the page that it was made on

async function show({ moveFocus = true, isFirst = false } = {}) {
  leaving.abort();
  leaving = new AbortController();
  const [own, address, { signal }] = [visit, location.hash, leaving];
  const [path, search] = location.hash.slice(2).split("?");
  const [section, name, ...rest] = (path || "models").split("/");
  for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;

  main.ariaBusy = "true";
  let nodes;
  try {
    const caller = await identify(signal);
    fill(who, caller.name && [text(caller.name), ` · ${caller.role}`]);
    [...SECTIONS.values()].forEach(({ may }, at) => (links[at].hidden = may?.() === false));
    const { may, [name ? "one" : "list"]: found = nowhere } = SECTIONS.get(section) ?? {};
    const view = may?.() === false ? forbidden : found;
    const query = new URLSearchParams(search);
    const refresh = (options) => (own === visit || address === location.hash) && show(options);
    nodes = await view({ name: decodeURIComponent(name ?? ""), rest, query, signal, refresh });
  } catch (error) {
    if (signal.aborted) return;
    const again = h("button", { onclick: () => show() }, "Try again");
    nodes = [heading("This page can't be shown"), failure(error), h("p", {}, again)];
  }
  if (signal.aborted) return;
  main.replaceChildren(h("div", { class: "page" }, nodes));
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · Everlearn`;
  const start = main.querySelector("[data-start]") ?? (isFirst ? null : main.querySelector("h1"));
  if (moveFocus) start?.focus();
}

function forbidden() {
  return [
    heading("Not for this key"),
    empty("Your key may not use this page", "Ask an admin for one that may."),
  ];
}

function nowhere() {
  return [
    heading("No such page"),
    empty("Nothing is at this address", h("a", { href: "#/models" }, "See the models")),
  ];
}

addEventListener("hashchange", () => {
  visit++;
  closeDialogs();
  show();
});
// The second click of a double click would land on whatever the first has put under the pointer.
const ignoreRepeat = (event) => {
  if (event.detail < 2 || !event.target.closest(":is(main, dialog) :is(button, a, label)")) return;
  event.preventDefault();
  event.stopPropagation();
};
addEventListener("click", ignoreRepeat, { capture: true });
// A file dropped beside its target would replace the console.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
show({ isFirst: true });
