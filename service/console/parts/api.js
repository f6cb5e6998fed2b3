// Calls the server. Paths are relative, so the console works behind a proxy's prefix.
// What a user types is sent as text and never parsed here: JSON.parse would turn 12.50 into 12.5.
import { askForKey, storedKey } from "./key.js";

const RECONNECT_MS = 2000;
const SAVING_MS = 60_000;

export class Problem extends Error {
  constructor({ detail, status, problems, can_force, table, sheets }) {
    super(detail);
    Object.assign(this, { status, problems, table, sheets, canForce: can_force });
  }
}

/** A tag for template strings, as in path`models/${name}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Leaves out the parameters that are empty. */
export function withQuery(address, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""));
  return query.size ? `${address}?${query}` : address;
}

export async function call(method, address, body, options) {
  const response = await send(method, address, body, options);
  return response.status === 204 ? null : response.json();
}

export function get(address, parameters = {}, signal = undefined) {
  return call("GET", withQuery(address, parameters), undefined, { signal });
}

/** The items of every page. */
export async function getAll(address, parameters = {}) {
  const items = [];
  let cursor;
  do {
    const page = await get(address, { ...parameters, cursor, limit: 1000 });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** Saves a reply as a file. A plain link could not send the key. */
export async function download(address, name) {
  const href = URL.createObjectURL(await (await send("GET", address)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

/** Does `work` at intervals while the tab is in view, and on coming back to it. One that fails waits its turn. */
export function every(milliseconds, signal, work) {
  let isBusy = false;
  const turn = async () => {
    if (isBusy || document.hidden) return;
    isBusy = true;
    await work().catch((error) => "status" in error || signal.aborted || console.error(error));
    isBusy = false;
  };
  if (signal.aborted) return;
  const timer = setInterval(turn, milliseconds);
  addEventListener("focus", turn, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}

export function randomKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs HTTPS
}

export function isUnfinished(task) {
  return task.status === "queued" || task.status === "running";
}

/** Tells of each change until the task ends. EventSource can't send a key, so this reads the stream itself. */
export async function watchTask(id, signal, onTask, onTrouble) {
  while (!signal.aborted) {
    try {
      for await (const task of events(await send("GET", path`tasks/${id}/events`, undefined, { signal }))) {
        onTask(task);
        if (!isUnfinished(task)) return;
      }
    } catch (error) {
      if (!signal.aborted) onTrouble(error);
      if (error.status < 500 && error.status !== 429) return;
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const messages = (unread + chunk.value).split("\n\n");
    unread = messages.pop();
    for (const message of messages) if (message.startsWith("data: ")) yield JSON.parse(message.slice(6));
  }
}

async function send(method, address, body, { signal, headers } = {}) {
  const isJson = body !== undefined && !(body instanceof FormData);
  for (;;) {
    const key = storedKey();
    const response = await fetch(address, {
      method,
      signal,
      cache: "no-store",
      body: isJson ? JSON.stringify(body) : body,
      headers: {
        ...headers,
        ...(isJson && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
    }).catch((error) => {
      if (signal?.aborted) throw error;
      const orFile =
        body instanceof FormData ? " If the file has changed or is very large, choose it again." : "";
      throw new Problem({ detail: `The server can't be reached. Is it still running?${orFile}` });
    });
    if (response.ok) return response;

    const { status } = response;
    const { detail = `The server answered ${status}.`, ...members } = await response.json().catch(() => ({}));
    const refusal = key && "That is not one of this server's keys, or it has been revoked.";
    if (status !== 401 || (key === storedKey() && !(await askForKey(refusal)))) {
      throw new Problem({ ...members, detail, status });
    }
  }
}
