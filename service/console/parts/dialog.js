// Questions that need an answer, and news that does not.
import { fill, h } from "./dom.js";

const TOAST_MS = 6000;

export const toasts = h("div", { class: "toasts", role: "status" });
let timer;

/** Whether the user agreed. Escape declines, and a dangerous action is never the default. */
export function ask(title, content, action, { isDangerous = false, outlivesPage = false } = {}) {
  const cancel = h(
    "button",
    { type: "button", autofocus: isDangerous, onclick: () => dialog.close() },
    "Cancel",
  );
  const agree = h("button", { class: isDangerous ? "danger" : "primary", autofocus: true }, action);
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const buttons = h("div", { class: "row end" }, cancel, agree);
  const form = h("form", { class: "stack", onsubmit }, h("h2", {}, title), content, buttons);
  const dialog = h("dialog", { "aria-label": title, "data-lasting": outlivesPage }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Declines the questions that are about the page. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog:not([data-lasting])")) dialog.close();
}

export function toast(...message) {
  fill(toasts, h("p", {}, message));
  clearTimeout(timer);
  timer = setTimeout(() => fill(toasts), TOAST_MS);
}
