// Each task's score in each version. A cell turns warm where a version has forgotten.
import { fill, h } from "./dom.js";
import { counted, measuresOf } from "./format.js";
import { badge, card, empty, select, table, text, unseen } from "./widgets.js";

const TITLE = "Scores over versions";
const [SLIPPED, FORGOTTEN] = [3, 10]; // points below the best of a version's ancestors
const STANDARD_ERRORS = 2;

/** `statusOf` gives a version's word, such as "live", or nothing. */
export function heatMap(versions, statusOf) {
  const measures = measuresOf(versions.flatMap((version) => version.report.tasks));
  if (!measures.length) {
    const why =
      "Scores take 30 rows for a classifier, and a task of 60 rows for other models. Documents are not scored.";
    return card(TITLE, {}, empty("No scores yet", why));
  }
  const shown = versions.find(({ live }) => live) ?? versions.at(-1);
  const holder = h("div");
  const draw = () => {
    const scroller = grid(versions, measures[choice.selectedIndex], statusOf);
    fill(holder, scroller);
    // Once it is on the page, the live version is in view, with as many earlier ones as fit.
    const live = scroller.querySelectorAll("thead th")[versions.indexOf(shown) + 1];
    const reveal = () => (scroller.scrollLeft = live.offsetLeft + live.offsetWidth - scroller.clientWidth);
    new ResizeObserver(reveal).observe(scroller);
  };
  const choices = measures.map(({ name, title }) => [name, title]);
  const choice = select(choices, null, { "aria-label": "Score", onchange: draw });
  draw();
  const summary = "On rows that the scored fit did not see. Read along a row to see whether a task is kept.";
  return card(TITLE, { summary, actions: choice }, holder, legend());
}

function grid(versions, measure, statusOf) {
  const names = new Set(versions.flatMap(({ report }) => report.tasks.map((task) => task.name)));
  const titles = versions.map((version) => [
    h("span", {}, `v${version.version}`),
    statusOf(version) && badge(statusOf(version)),
  ]);
  const rows = [...names].map((name) =>
    h("tr", {}, h("th", { scope: "row" }, text(name)), cells(versions, name, measure)),
  );
  return table(measure.title, [unseen("Task"), ...titles], rows, {
    class: "heat",
    vars: { versions: versions.length },
  });
}

function cells(versions, name, measure) {
  const bests = new Map(); // by version, along its own ancestry
  return versions.map(({ version, parent, report }) => {
    const task = report.tasks.find((one) => one.name === name);
    const value = task?.after?.[measure.name] ?? null;
    if (value === null) return h("td", { class: "absent" }, task ? "too few rows" : unseen("not learned"));

    const earlier = bests.get(parent) ?? value;
    const lost = measure.points(earlier) - measure.points(value);
    bests.set(version, lost > 0 ? earlier : value);
    const chance = (measure.isAccuracy && task.chance) || 0;
    const isLucky =
      measure.points(value) <=
      chance + STANDARD_ERRORS * Math.sqrt((chance * (100 - chance)) / task.held_out);
    const tone = lost >= FORGOTTEN ? "forgotten" : lost >= SLIPPED ? "slipped" : isLucky ? "chance" : "kept";
    const notes = {
      kept: task.trained && "trained here",
      chance: chance > 0 && `chance is ${measure.shown(chance)}`,
    };
    const note = notes[tone] ?? `best was ${measure.shown(earlier)}`;
    const vars = { strength: isLucky ? 0 : (measure.points(value) - chance) / (100 - chance) };
    return h(
      "td",
      { class: tone, vars },
      h("strong", {}, measure.shown(value)),
      h("small", {}, `${counted(task.held_out, "row")} scored`),
      note && h("small", {}, note),
    );
  });
}

function legend() {
  const entry = (tone, words) => h("li", {}, h("i", { class: tone }), words);
  return h(
    "ul",
    { class: "legend" },
    entry("ramp", "Kept, from a low score to a high one"),
    entry("chance", "Could be chance"),
    entry("slipped", `${SLIPPED} points or more below its best`),
    entry("forgotten", `${FORGOTTEN} or more`),
  );
}
