// The admin key, which is kept for this tab alone.
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { field, notice } from "./widgets.js";

const ITEM = "everlearn-key";
const REFUSALS = {
  401: "That is not one of this server's keys.",
  403: "That key is for inference only. The console needs an admin key.",
};

export const keyButton = h("button", { class: "quiet", hidden: !storedKey(), onclick: forget }, "Forget key");
let asking = null; // requests that are refused together share one dialog

export function storedKey() {
  return sessionStorage.getItem(ITEM);
}

/** Whether a key was given. `status` is what the last one was refused with. */
export function askForKey(status) {
  asking ??= prompt(REFUSALS[status]).finally(() => (asking = null));
  return asking;
}

async function prompt(refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]*[!-~][ -~]*",
    autofocus: true,
  });
  const hint = "One of EVERLEARN_ADMIN_KEYS. It is kept until you close this tab.";
  const content = [refusal && notice("bad", refusal), field("Admin key", input, hint)];
  if (!(await ask("This server needs a key", content, "Continue"))) return false;
  sessionStorage.setItem(ITEM, input.value.trim());
  keyButton.hidden = false;
  return true;
}

function forget() {
  sessionStorage.clear();
  location.reload();
}
