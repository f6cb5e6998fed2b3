// Shows the view that the address names. A view is an async function that returns its nodes.
import { h } from "./parts/dom.js";
import { keyButton } from "./parts/key.js";
import { mountShell } from "./parts/shell.js";
import { empty, failure, heading } from "./parts/widgets.js";
import { memoryView } from "./views/memory.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { playgroundView } from "./views/playground.js";
import { reviewView } from "./views/review.js";
import { taskView } from "./views/task.js";
import { tasksView } from "./views/tasks.js";
import { uploadView } from "./views/upload.js";

const SECTIONS = new Map([
  ["models", { title: "Models", list: modelsView, one: modelView }],
  ["upload", { title: "Upload", list: uploadView }],
  ["tasks", { title: "Tasks", list: tasksView, one: taskView }],
  ["playground", { title: "Playground", list: playgroundView }],
  ["memory", { title: "Memory", list: memoryView }],
  ["review", { title: "Review", list: reviewView }],
]);

const links = [...SECTIONS].map(([name, { title }]) => h("a", { href: `#/${name}` }, title));
const main = mountShell(links, [h("a", { href: "docs" }, "API reference"), keyButton]);
let leaving = new AbortController();

async function show({ moveFocus = true } = {}) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [path, search] = location.hash.slice(2).split("?");
  const [section, name] = (path || "models").split("/");
  for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;

  main.ariaBusy = "true";
  let nodes;
  try {
    const view = SECTIONS.get(section)?.[name ? "one" : "list"] ?? nowhere;
    const query = new URLSearchParams(search);
    const refresh = (options) => signal.aborted || show(options);
    nodes = await view({ name: decodeURIComponent(name ?? ""), query, signal, refresh });
  } catch (error) {
    const again = h("button", { onclick: () => show() }, "Try again");
    nodes = [heading("This page can't be shown"), failure(error), h("p", {}, again)];
  }
  if (signal.aborted) return;
  main.replaceChildren(h("div", { class: "page" }, nodes));
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · Everlearn`;
  if (moveFocus) (main.querySelector("[data-start]") ?? main.querySelector("h1")).focus();
}

function nowhere() {
  return [
    heading("No such page"),
    empty("Nothing is at this address", h("a", { href: "#/models" }, "See the models")),
  ];
}

addEventListener("hashchange", () => show());
// A file dropped beside its target would replace the console.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
show({ moveFocus: false });
