// Calls the server. Paths are relative, so the console works behind a proxy's prefix.
// What a user types is sent as text and never parsed here: JSON.parse would turn 12.50 into 12.5.
import { askForKey, storedKey } from "./key.js";

const RECONNECT_MS = 2000;

export class Problem extends Error {
  constructor({ detail, status, problems, can_force }) {
    super(detail);
    Object.assign(this, { status, problems, canForce: can_force });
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
  return (await send(method, address, body, options)).json();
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
    const needsKey = status === 401 || (status === 403 && key);
    if (!needsKey || !(key !== storedKey() || (await askForKey(key && status)))) {
      throw new Problem({ ...members, detail, status });
    }
  }
}
