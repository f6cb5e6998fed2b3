// A task's loss curve. The server keeps only the latest progress, so the tab collects the points.
import { fill, h, svg } from "./dom.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 44, 12, 10, 28];
const MAX_POINTS = 600;
const SERIES = [
  ["loss", "Training"],
  ["validation_loss", "Held-out rows"],
];

export function lossCurve(task) {
  const item = `everlearn-curve-${task.id}-${task.created_at}`;
  let points = JSON.parse(sessionStorage.getItem(item)) ?? [];
  const element = h("figure", { class: "curve" });
  const draw = () => {
    element.hidden = !points.length;
    if (points.length && element.clientWidth)
      fill(element, chart(points, element.clientWidth), legend(points));
  };
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);

  function note({ status, progress }) {
    const last = points.at(-1);
    const isNew = progress.loss !== null && progress.loss !== last?.loss;
    if (status === "queued" || (isNew && progress.epoch < last?.epoch)) points = []; // it has started again
    if (isNew) points.push(progress);
    if (points.length > MAX_POINTS) points = points.filter((_, index) => index % 2 === 0);
    if (isNew) sessionStorage.setItem(item, JSON.stringify(points));
    draw();
  }
  return { element, note };
}

function chart(points, width) {
  // Some methods make one pass and report as they go. Others report once an epoch.
  const isByEpoch = new Set(points.map((point) => point.epoch)).size === points.length;
  const steps = points.map((point, index) => (isByEpoch ? point.epoch : index + 1));
  const [first, last] = [steps[0], steps.at(-1)];
  const tick = roundedUp(Math.max(...points.flatMap((point) => SERIES.map(([name]) => point[name]))) / 4);
  const x = (step) => LEFT + ((step - first) / (last - first || 1)) * (width - LEFT - RIGHT);
  const y = (loss) => HEIGHT - BOTTOM - (loss / (4 * tick)) * (HEIGHT - TOP - BOTTOM);
  const label = (words, at) => svg("text", at, words);

  const rules = [0, 1, 2, 3, 4].map((index) => [
    svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(index * tick), y2: y(index * tick) }),
    label(Number((index * tick).toPrecision(3)), {
      x: LEFT - 8,
      y: y(index * tick) + 4,
      "text-anchor": "end",
    }),
  ]);
  const lines = given(points).map(([name]) => {
    const places = points.map((point, index) => [x(steps[index]), y(point[name])]);
    const [cx, cy] = places.at(-1);
    return svg(
      "g",
      { class: name },
      svg("polyline", { points: places.join(" ") }),
      svg("circle", { cx, cy, r: 3.5 }),
    );
  });
  const unit = isByEpoch ? "Epoch" : "Reading";
  const ends = [
    label(`${unit} ${first}`, { x: LEFT, y: HEIGHT - 6 }),
    last > first && label(`${unit} ${last}`, { x: width - RIGHT, y: HEIGHT - 6, "text-anchor": "end" }),
  ];
  const description = `Loss curve, from ${points[0].loss.toFixed(3)} to ${points.at(-1).loss.toFixed(3)}`;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": description },
    rules,
    ends,
    lines,
  );
}

function legend(points) {
  const entry = ([name, title]) =>
    h("li", {}, h("i", { class: name }), `${title} ${points.at(-1)[name].toFixed(3)}`);
  return h("ul", { class: "legend" }, given(points).map(entry));
}

function given(points) {
  return SERIES.filter(([name]) => points.every((point) => point[name] !== null));
}

function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10].find((factor) => factor * power >= value);
}
