// Tries a model, in one version or two, and corrects it.
import { ownModels } from "../parts/access.js";
import { call, every, get, getAll, path, withQuery } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { KINDS } from "../parts/format.js";
import { badge, card, empty, failure, field, heading, notice, options, select } from "../parts/widgets.js";
import { answering } from "./playground/answering.js";
import { classifying } from "./playground/classifying.js";
import { corrector } from "./playground/correcting.js";
import { neighbourCard } from "./playground/evidence.js";
import { generating } from "./playground/generating.js";

const POLL_MS = 5000;
// Each has a `route`, its `inputs`, a way to `show` a reply, and cards of `corrections` for one.
// It may also make its `request` from the form's fields, and tell that an example `isStored` already.
const TRIALS = { generation: generating, classification: classifying, qa: answering };
// These answer, or can be taught, before any task has made them.
const UNBORN = Object.entries({ generator: "generation", classifier: "classification", reader: "qa" }).map(
  ([name, kind]) => ({ name, kind, live_version: 0, labels: [], domains: [] }),
);

export async function playgroundView({ query, signal }) {
  const stored = await getAll("models");
  const isOffered = ({ name }) =>
    ownModels()?.includes(name) !== false && !stored.some((model) => model.name === name);
  const models = [...stored, ...UNBORN.filter(isOffered)];
  if (!models.length)
    return [heading("Playground"), empty("No model yet", "None of this key's models has been taught.")];
  let model = models.find(({ name }) => name === query.get("model")) ?? models[0];
  let versions = await versionsOf(model);
  const trial = TRIALS[model.kind];

  const names = models.map(({ name, kind }) => [name, `${name} · ${KINDS[kind]}`]);
  const chooser = select(names, model.name, {
    "data-start": query.has("model") && query.size === 1,
    onchange: () => (location.hash = withQuery("#/playground", { model: chooser.value })),
  });
  const [first, second] = [h("select"), h("select")];
  const [errors, caveat] = [h("div"), h("div", { role: "status" })];
  const replies = h("div", { class: "pair", "aria-live": "polite", tabindex: -1 });
  const [mending, recalled] = [h("div", { class: "stack" }), h("div", { class: "pair" })];
  const typed = () => Object.fromEntries(new FormData(form));
  let shown; // the fields that the replies on the page are for, and the version that was live
  let turn = 0;

  function offerVersions(compared = second.value) {
    const kept = versions.filter(({ pruned }) => !pruned).map(({ version }) => [version, `v${version}`]);
    const choices = [...kept.reverse(), [0, "v0 (untrained)"]];
    fill(first, options([["", `Live (v${model.live_version})`], ...choices], first.value));
    fill(second, options([["", "Nothing"], ...choices], compared));
  }

  async function catchUp() {
    const now = await currentOf(model);
    const hasMoved = now.live_version !== model.live_version;
    if (hasMoved) versions = await versionsOf(now);
    model = now;
    if (hasMoved) offerVersions();
    warnIfStale();
  }

  /** A correction is for the request that was answered, so none is offered beside another. */
  function warnIfStale() {
    if (!shown) return;
    const isEdited = JSON.stringify(typed()) !== JSON.stringify(shown.fields);
    const hasMoved = shown.live !== model.live_version;
    const why = isEdited
      ? "The request has changed."
      : hasMoved && `Version ${model.live_version} is live now.`;
    const words = why ? `${why} Press ${trial.verb} to ask again.` : "";
    if (caveat.textContent !== words) fill(caveat, why && notice("warn", words));
    mending.hidden = recalled.hidden = isEdited;
    replies.classList.toggle("stale", Boolean(why));
    for (const mark of replies.querySelectorAll(".live")) mark.hidden = hasMoved;
  }

  async function run() {
    const [own, fields] = [++turn, typed()];
    const request = trial.request?.(fields) ?? fields;
    replies.ariaBusy = "true";
    fill(errors);
    const trouble = await catchUp().catch((error) => error);
    const live = model.live_version;
    const chosen = [first.value || `${live}`, second.value].filter(Boolean).map(Number);
    // Naming the version keeps a trial out of the review queue.
    const asking = (version) =>
      call("POST", trial.route, { ...request, ...trial.extras, model: model.name, version });
    const outcomes = trouble ? [] : await Promise.allSettled(chosen.map(asking));
    if (own !== turn) return;
    const cards = outcomes.map(({ value, reason }, at) => {
      const actions = chosen[at] === live && badge("live", "good live");
      return card(`Version ${chosen[at]}`, { actions }, value ? trial.show(value, request) : failure(reason));
    });
    const given = outcomes.map(({ value }) => value).filter(Boolean);
    const isUntaught = outcomes[0]?.reason?.status === 409; // no labels yet, or no source for the act
    const onTaught = () => run().then(() => replies.focus());
    const asked = { model, versions, request, replies: given };
    fill(errors, trouble && failure(trouble));
    fill(replies, cards).ariaBusy = null;
    fill(recalled, given.map(neighbourCard));
    fill(
      mending,
      (given.length > 0 || isUntaught) && trial.corrections(asked, corrector(trial, asked, onTaught)),
    );
    shown = { fields, live };
    warnIfStale();
  }

  const draft = `everlearn-trial-${model.name}`;
  const form = h(
    "form",
    {
      class: "card stack",
      onsubmit: (event) => {
        event.preventDefault();
        run();
      },
      oninput: () => {
        sessionStorage.setItem(draft, JSON.stringify(typed()));
        warnIfStale();
      },
      onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
    },
    h(
      "div",
      { class: "columns" },
      field("Model", chooser),
      field("Version", first),
      field("Compare with", second),
    ),
    trial.inputs(model),
    h("div", { class: "row" }, h("button", { class: "primary" }, trial.verb)),
  );
  offerVersions(query.get("compare") ?? "");
  first.onchange = second.onchange = () => turn && form.requestSubmit();

  // A link may bring a request, once. After that the tab's draft holds it, with any edits.
  const linked = Object.keys(typed()).filter((name) => query.has(name));
  if (linked.length) {
    sessionStorage.setItem(
      draft,
      JSON.stringify(Object.fromEntries(linked.map((name) => [name, query.get(name)]))),
    );
    history.replaceState(
      null,
      "",
      withQuery("#/playground", { model: model.name, compare: query.get("compare") }),
    );
  }
  const saved = JSON.parse(sessionStorage.getItem(draft)) ?? {};
  for (const name of Object.keys(typed())) form.elements[name].value = saved[name] ?? "";
  if (linked.length) await run();
  every(POLL_MS, signal, catchUp);
  const top = heading("Playground", "Ask as your dialog system would, and put a wrong reply right.");
  return [top, form, errors, caveat, replies, mending, recalled];
}

async function currentOf(model) {
  if (!UNBORN.includes(model)) return get(path`models/${model.name}`);
  return (await getAll("models")).find(({ name }) => name === model.name) ?? model;
}

function versionsOf(model) {
  return UNBORN.includes(model) ? [] : getAll(path`models/${model.name}/versions`);
}
