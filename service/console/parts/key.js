// The operator's key, which is kept for this tab alone.
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { field, notice } from "./widgets.js";

const ITEM = "everlearn-key";

export const keyButton = h(
  "button",
  { class: "quiet", hidden: !storedKey(), onclick: forgetKey },
  "Forget key",
);
let asking = null; // requests that are refused together share one dialog

export function storedKey() {
  return sessionStorage.getItem(ITEM);
}

export function useKey(key) {
  sessionStorage.setItem(ITEM, key);
  keyButton.hidden = false;
}

/** Whether a key was given. `refusal` says what was wrong with the last one, if there was one. */
export function askForKey(refusal) {
  asking ??= prompt(refusal).finally(() => (asking = null));
  return asking;
}

export function forgetKey() {
  sessionStorage.clear();
  location.reload();
}

async function prompt(refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]*[!-~][ -~]*",
    autofocus: true,
  });
  const hint = "An admin's or a reviewer's. It is kept until you close this tab.";
  const content = [refusal && notice("bad", refusal), field("Your key", input, hint)];
  if (!(await ask("This server needs a key", content, "Continue", { outlivesPage: true }))) return false;
  useKey(input.value.trim());
  return true;
}
