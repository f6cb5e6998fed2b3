// The review queue, made to be worked through without the mouse. Nothing acts on a group that has not been seen.
import { call, get, getAll } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { empty, failure, heading, keyed } from "../parts/widgets.js";
import { answering } from "./review/answering.js";
import { groupCard } from "./review/group.js";
import { labelling } from "./review/labelling.js";

const PAGE_SIZE = 20;
const READING_MS = 250; // nobody has read a new group sooner
const KEYS = [
  ["J K", "move"],
  ["1 2 3", "take a suggestion"],
  ["L", "type your own"],
  ["D", "dismiss"],
  ["U", "undo"],
];
// Each can `suggest` for a model's groups, and says how a group is settled by a suggestion or by typing.
const REVIEWERS = { classification: labelling, qa: answering };

export async function reviewView({ signal }) {
  const list = h("ol", { class: "stack", "aria-label": "Groups of requests" });
  const [rest, news] = [h("div"), h("div", { class: "stack tight" })];
  const undoButton = keyed("U", { onclick: () => undo() }, "Undo");
  const bar = h(
    "div",
    { class: "last-action spread", role: "status", tabindex: -1, hidden: true },
    news,
    undoButton,
  );
  const unticked = new Set();
  const undoable = [];
  let groups = [];
  let current, isBusy, hasTypedAhead;

  /** `wanted` are ids of requests. The group of the first that still waits becomes the current one. */
  function draw(queue, wanted = []) {
    groups = queue.groups;
    fill(
      list,
      groups.map((group) => groupCard(group, unticked, settle)),
    );
    fill(
      rest,
      groups.length ? queue.hasMore && moreFollow() : h("div", { class: "card" }, nothingWaits(queue.isOn)),
    );
    const places = wanted.map((id) => groups.findIndex((group) => idsOf(group).includes(id)));
    current = list.children[places.find((place) => place >= 0) ?? 0];
    legend.hidden = !groups.length;
  }

  /** Makes one change at a time. `work` reports it, and gives the ids of the requests to go on with. */
  async function change(work) {
    if (isBusy) return;
    [isBusy, hasTypedAhead, list.ariaBusy] = [true, false, "true"];
    try {
      const wanted = await work();
      draw(await readQueue(signal), wanted);
      list.ariaBusy = null;
      current?.scrollIntoView({ block: "nearest" });
      await new Promise((resolve) => setTimeout(resolve, READING_MS));
      hasTypedAhead &&= Boolean(current);
      if (hasTypedAhead)
        news.append(h("strong", {}, "Keys pressed while it saved were ignored. Press ↓ to go on."));
      (hasTypedAhead || !current ? bar : current).focus({ preventScroll: true });
    } catch (error) {
      if (!signal.aborted) report(failure(error));
    }
    [isBusy, list.ariaBusy] = [false, null];
  }

  function report(...words) {
    fill(news, h("div", {}, words));
    [bar.hidden, undoButton.hidden] = [false, !undoable.length];
  }

  function settle(group, ids, { route, fields, outcome }) {
    if (!ids.length) return report("Tick the requests that this is for.");
    change(async () => {
      try {
        const reply = await call("POST", route, { ids, ...fields, undoable: true });
        undoable.push({ id: reply.undo_id, outcome: outcome(reply) });
        report(outcome(reply));
      } catch (error) {
        if (error.status !== 404) throw error;
        report("Those had left the queue already, so nothing was changed.");
      }
      for (const id of idsOf(group)) unticked.delete(id);
      const place = groups.indexOf(group);
      return [...groups.slice(place), ...groups.slice(0, place).reverse()].flatMap(idsOf);
    });
  }

  function undo() {
    if (!undoable.length) return;
    change(async () => {
      const { id, outcome } = undoable.at(-1);
      const { ids } = await call("POST", "review/undo", { undo_id: id }).catch((error) => {
        if (error.status < 500) undoable.pop(); // it will never work, and those before it may
        throw error;
      });
      undoable.pop();
      report("Undone: ", h("s", {}, outcome));
      return ids;
    });
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
    const isHeld = hasTypedAhead && event.target === bar;
    const isTyping = event.key.length === 1 || event.key === "Enter";
    if ((isBusy || isHeld) && isTyping) hasTypedAhead = true;
    else if (event.target === bar && ["ArrowDown", "Escape"].includes(event.key)) current?.focus();
    else if (event.key.toLowerCase() !== "u" || event.target.matches("input:not([type=checkbox])")) return;
    else if (!event.repeat) undo();
    event.preventDefault();
    event.stopPropagation();
  }

  const key = ([keys, effect]) =>
    h(
      "li",
      {},
      keys.split(" ").map((one) => h("kbd", {}, one)),
      effect,
    );
  const legend = h("ul", { class: "legend keys", "aria-label": "Keys" }, KEYS.map(key));
  const first = await readQueue(signal);
  draw(first);
  current?.setAttribute("data-start", "");
  addEventListener("keydown", onkeydown, { capture: true, signal });
  const again = first.isOn && h("button", { onclick: () => change(() => []) }, "Refresh");
  const summary = "Requests that a model was not sure of. Put them right, and it knows them at once.";
  return [heading("Review", summary, again), legend, list, rest, bar];
}

/** Suggestions are made afresh, since what was taught a moment ago may be the right one. */
async function readQueue(signal) {
  const [page, models] = await Promise.all([get("review", { limit: PAGE_SIZE }, signal), getAll("models")]);
  const groups = page.items.flatMap((group) => {
    const model = models.find(({ name }) => name === group.model);
    return model ? [{ ...group, model, reviewer: REVIEWERS[model.kind] }] : [];
  });
  const byModel = [...Map.groupBy(groups, (group) => group.model)];
  await Promise.all(byModel.map(([model, own]) => own[0].reviewer.suggest(model, own, signal)));
  return { groups, isOn: page.enabled, hasMore: Boolean(page.next) };
}

function idsOf(group) {
  return group.requests.map(({ id }) => id);
}

function moreFollow() {
  return h("p", { class: "muted" }, "More will follow as these are done.");
}

function nothingWaits(isOn) {
  if (isOn) return empty("Nothing to review", "Doubtful requests and unanswered questions will gather here.");
  const setting = h("code", {}, "EVERLEARN_REVIEW_SIZE=1000");
  return empty("The review queue is off", [
    "It stores your users' text. To turn it on, start the server with ",
    setting,
    ".",
  ]);
}
