// Tries a model, in one version or two, and corrects it.
import { call, getAll, path, withQuery } from "../parts/api.js";
import { toast } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { KINDS } from "../parts/format.js";
import { teaching } from "../parts/teaching.js";
import { action, badge, card, failure, field, heading, select } from "../parts/widgets.js";
import { answering } from "./playground/answering.js";
import { classifying } from "./playground/classifying.js";
import { neighbourCard } from "./playground/evidence.js";
import { generating } from "./playground/generating.js";

// Each has a `route`, its `inputs`, a way to `show` a reply, and `corrections` for one.
// It may also make its `request` from the form's fields, and add a card of `furtherCorrections`.
const TRIALS = { generation: generating, classification: classifying, qa: answering };
// These answer, or can be taught, before any task has made them.
const UNBORN = { generator: "generation", classifier: "classification", reader: "qa" };

export async function playgroundView({ query }) {
  const stored = await getAll("models");
  const unborn = Object.entries(UNBORN).filter(([name]) => !stored.some((model) => model.name === name));
  const models = [...stored, ...unborn.map(([name, kind]) => ({ name, kind, live_version: 0, labels: [] }))];
  const model = models.find(({ name }) => name === query.get("model")) ?? models[0];
  const versions = stored.includes(model) ? await getAll(path`models/${model.name}/versions`) : [];
  const trial = TRIALS[model.kind];

  const numbers = [
    ...versions
      .filter(({ pruned }) => !pruned)
      .map(({ version }) => version)
      .reverse(),
    0,
  ];
  const choices = numbers.map((n) => [
    n,
    `v${n}${n === model.live_version ? " (live)" : n ? "" : " (untrained)"}`,
  ]);
  const first = select(choices, model.live_version);
  const second = select([["", "Nothing"], ...choices], query.get("compare") ?? "");
  const names = models.map(({ name, kind }) => [name, `${name} · ${KINDS[kind]}`]);
  const chooser = select(names, model.name, {
    "data-start": query.has("model") && query.size === 1,
    onchange: () => (location.hash = withQuery("#/playground", { model: chooser.value })),
  });

  const [errors, replies] = [h("div"), h("div", { class: "pair", "aria-live": "polite", tabindex: -1 })];
  const [mending, recalled] = [h("div", { class: "stack" }), h("div", { class: "pair" })];
  let turn = 0;

  async function run(fields) {
    const own = ++turn;
    const request = trial.request?.(fields) ?? fields;
    const chosen = [first.value, second.value].filter(Boolean).map(Number);
    // Naming the version keeps a trial out of the review queue.
    const asking = (version) =>
      call("POST", trial.route, { ...request, ...trial.extras, model: model.name, version });
    const outcomes = await Promise.allSettled(chosen.map(asking));
    if (own !== turn) return;
    const cards = outcomes.map(({ value, reason }, index) => {
      const actions = chosen[index] === model.live_version && badge("live");
      return card(
        `Version ${chosen[index]}`,
        { actions },
        value ? trial.show(value, request) : failure(reason),
      );
    });
    fill(replies, cards);
    const given = outcomes.map(({ value }) => value).filter(Boolean);
    fill(recalled, given.map(neighbourCard));
    const isUntaught = outcomes[0].reason?.status === 409; // no labels yet, or no source for the act
    fill(mending, (given.length > 0 || isUntaught) && corrector(request, given, () => run(fields)));
  }

  function corrector(request, given, rerun) {
    const refusals = h("div");
    const onTaught = async () => {
      toast("Taught. It is in use already, and can be deleted from the memory.");
      await rerun();
      replies.focus();
    };
    const teach = (fieldsOf, errors = refusals) =>
      teaching(model.name, () => ({ ...request, ...fieldsOf() }), errors, onTaught);
    const { summary, offers, label, input } = trial.corrections(given, model);
    const typed = h(
      "form",
      { class: "inline", onsubmit: teach(() => input.fields(input.nodes[0].value)) },
      field(label, input.nodes[0]),
      input.nodes.slice(1),
      h("button", {}, "Teach"),
    );
    const buttons = offers.map(([words, fields]) =>
      h("button", { class: "offer", onclick: teach(() => fields) }, words),
    );
    const first = card(
      "Correct it",
      { summary },
      buttons.length > 0 && h("div", { class: "row" }, buttons),
      typed,
      refusals,
    );
    return [first, given.length > 0 && trial.furtherCorrections?.(given[0], request, teach, versions)];
  }

  const form = h(
    "form",
    {
      class: "card stack",
      onsubmit: action(errors, () => run(Object.fromEntries(new FormData(form)))),
      onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
    },
    h(
      "div",
      { class: "columns" },
      field("Model", chooser),
      field("Version", first),
      field("Compare with", second),
    ),
    trial.inputs(query, model),
    h("div", { class: "row" }, h("button", { class: "primary" }, trial.verb)),
  );
  first.onchange = second.onchange = () => turn && form.requestSubmit();
  if (query.has("act") && model.kind === "generation") await run(Object.fromEntries(new FormData(form)));
  return [
    heading("Playground", "Ask as your dialog system would, and put a wrong reply right."),
    form,
    errors,
    replies,
    mending,
    recalled,
  ];
}
