// Each task's score in each version. A cell turns warm where a version has forgotten.
import { fill, h } from "./dom.js";
import { counted, measuresOf } from "./format.js";
import { badge, card, empty, select, table, text, unseen } from "./widgets.js";

const TITLE = "Scores over versions";
const [SLIPPED, FORGOTTEN] = [3, 10]; // points below the best of a version's ancestors

/** `statusOf` gives a version's word, such as "live", or nothing. */
export function heatMap(versions, statusOf) {
  const measures = measuresOf(versions.flatMap((version) => version.report.tasks));
  if (!measures.length) {
    const why = "Scores take 30 rows for a classifier, and a task of 60 rows for other models.";
    return card(TITLE, {}, empty("No scores yet", why));
  }
  const holder = h("div");
  const draw = () => {
    const scroller = grid(versions, measures[choice.selectedIndex], statusOf);
    fill(holder, scroller);
    // Once it is on the page, the newest versions are the ones in view.
    const observer = new ResizeObserver(
      () => scroller.isConnected && (scroller.scrollLeft = scroller.scrollWidth),
    );
    observer.observe(scroller);
  };
  const choices = measures.map(({ name, title }) => [name, title]);
  const choice = select(choices, null, { "aria-label": "Score", onchange: draw });
  draw();
  const summary = "On rows that the scored fit did not see. Read along a row to see whether a task is kept.";
  return card(TITLE, { summary, actions: choice }, holder, legend());
}

function grid(versions, measure, statusOf) {
  const heldOut = new Map(
    versions.flatMap(({ report }) => report.tasks.map((task) => [task.name, task.held_out])),
  );
  const titles = versions.map((version) => [
    h("span", {}, `v${version.version}`),
    statusOf(version) && badge(statusOf(version)),
  ]);
  const rows = [...heldOut].map(([name, count]) => {
    const title = h(
      "th",
      { scope: "row" },
      text(name),
      h("div", { class: "muted small" }, counted(count, "row")),
    );
    return h("tr", {}, title, cells(versions, name, measure));
  });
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
    const tone = lost >= FORGOTTEN ? "forgotten" : lost >= SLIPPED ? "slipped" : "kept";
    const note = tone === "kept" ? task.trained && "trained here" : `best was ${measure.shown(earlier)}`;
    const vars = { strength: Math.max(measure.points(value), 0) / 100 };
    return h(
      "td",
      { class: tone, vars },
      h("strong", {}, measure.shown(value)),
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
    entry("slipped", `${SLIPPED} points or more below its best`),
    entry("forgotten", `${FORGOTTEN} or more`),
  );
}
