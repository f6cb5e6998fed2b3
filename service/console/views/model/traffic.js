// What a model has answered lately. The server keeps counts, and no text.
import { every, get, path, withQuery } from "../../parts/api.js";
import { fill, h } from "../../parts/dom.js";
import { counted, number, percent, wordsOf } from "../../parts/format.js";
import { badge, card, empty, facts, select, text } from "../../parts/widgets.js";

const [POLL_MS, HOUR_MS] = [5000, 3_600_000];
const BAR_HOURS = { 24: 1, 168: 6, 720: 24 };
const LABELS_SHOWN = 12;
const SPANS = [
  [24, "The last day"],
  [168, "The last week"],
  [720, "The last 30 days"],
];

export async function trafficTab({ model, query, signal }) {
  const hours = (SPANS.find(([one]) => String(one) === query.get("hours")) ?? SPANS[0])[0];
  const address = path`models/${model.name}/traffic`;
  const [chart, cards] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const onchange = ({ target }) => (location.hash = withQuery(`#/${address}`, { hours: target.value }));
  const actions = select(SPANS, hours, {
    "aria-label": "Period",
    "data-start": query.has("hours"),
    onchange,
  });
  const unfolded = new Set();
  let drawn;

  async function draw() {
    const traffic = await get(address, { hours }, signal);
    if (drawn === (drawn = JSON.stringify(traffic.versions))) return;
    const none = empty(
      "No requests in this period",
      "Those that name a version, as the playground's do, are not counted.",
    );
    fill(chart, traffic.versions.length ? timeline(traffic, hours) : none);
    fill(
      cards,
      traffic.versions.map((one) => versionCard(one, model, unfolded)),
    );
  }
  await draw();
  every(POLL_MS, signal, draw);
  return [
    card(
      "Traffic",
      { summary: "Counted over all servers, a few seconds behind. No text is stored.", actions },
      chart,
    ),
    cards,
  ];
}

function timeline({ since, hours: counts }, hours) {
  const step = BAR_HOURS[hours] * HOUR_MS;
  const placeOf = (time) => Math.max(Math.floor((new Date(time) - new Date(since)) / step), 0);
  const length = Math.max((hours * HOUR_MS) / step, ...counts.map(({ at }) => placeOf(at) + 1));
  const bars = Array.from({ length }, (_, at) => ({
    start: new Date(+new Date(since) + at * step),
    all: 0,
    answered: 0,
  }));
  for (const { at, replies, outcomes } of counts) {
    bars[placeOf(at)].all += replies;
    bars[placeOf(at)].answered += outcomes.answered ?? 0;
  }
  const when = (date) =>
    date.toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
  const most = Math.max(...bars.map(({ all }) => all));
  const bar = ({ start, all, answered }) =>
    h("i", {
      title: `${when(start)}: ${number(answered)} of ${number(all)} answered`,
      vars: { share: all / most, good: answered / (all || 1) },
    });
  const unit = counted(step / HOUR_MS, "hour");
  return [
    h(
      "div",
      {
        class: "columns-chart",
        role: "img",
        "aria-label": `Replies over time, at most ${number(most)} in ${unit}`,
      },
      bars.map(bar),
    ),
    h("div", { class: "spread muted small" }, h("span", {}, when(bars[0].start)), h("span", {}, "now")),
    h(
      "ul",
      { class: "legend" },
      h("li", {}, h("i", { class: "good" }), "Answered"),
      h("li", {}, h("i", { class: "slipped" }), "The rest"),
      h("li", {}, `The tallest bar is ${number(most)} in ${unit}`),
    ),
  ];
}

function versionCard({ version, replies, outcomes, labels }, model, unfolded) {
  const fact = ([name, count]) => [
    h("div", { class: "sentence" }, wordsOf(name)),
    [percent(count / replies), h("small", { class: "interval" }, ` (${number(count)})`)],
  ];
  const bar = ([label, count]) =>
    h("li", { vars: { share: count / replies } }, text(label), h("span", { class: "figure" }, number(count)));
  const bars = Object.entries(labels)
    .sort(([, one], [, other]) => other - one)
    .map(bar);
  const ontoggle = ({ target }) => unfolded[target.open ? "add" : "delete"](version);
  const rest = bars.splice(LABELS_SHOWN);
  return card(
    `Version ${version}`,
    { actions: version === model.live_version && badge("live") },
    facts([["Replies", number(replies)], ...Object.entries(outcomes).map(fact)]),
    bars.length > 0 && h("ol", { class: "bars", "aria-label": "Labels given" }, bars),
    rest.length > 0 &&
      h(
        "details",
        { open: unfolded.has(version), ontoggle },
        h("summary", {}, counted(rest.length, "rarer label")),
        h("ol", { class: "bars" }, rest),
      ),
  );
}
