// What the tab's key may do. The server decides; this only keeps useless controls off the page.
import { get, Problem } from "./api.js";
import { askForKey } from "./key.js";

const ONLY_INFERENCE = "That key is for inference only. The console needs an admin's or a reviewer's.";

let caller = {};

/** Asks the server who the caller is, and the user for another key until one will do. */
export async function identify(signal) {
  while ((caller = await get("whoami", {}, signal)).role === "inference") {
    if (!(await askForKey(ONLY_INFERENCE))) throw new Problem({ detail: ONLY_INFERENCE, status: 403 });
  }
  return caller;
}

export function isAdmin() {
  return caller.role === "admin";
}

export function mayManageKeys() {
  return isAdmin() && !caller.models;
}

/** The names of the key's models, which need not exist yet. Null is all. */
export function ownModels() {
  return caller.models;
}

/** Null on a server with no keys. */
export function ownKeyId() {
  return caller.id;
}
