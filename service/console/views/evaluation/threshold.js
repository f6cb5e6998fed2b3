// The precision and the share answered at each score, from which a team chooses when to hand over.
import { fill, h, svg } from "../../parts/dom.js";
import { card, field } from "../../parts/widgets.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 44, 12, 10, 28];
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];
const SERIES = [
  ["precision", "Right, of those answered"],
  ["answered", "Answered"],
];

export function thresholdCard(curve) {
  const slider = h("input", {
    type: "range",
    max: curve.length - 1,
    value: Math.floor(curve.length / 2),
    oninput: draw,
  });
  const [plot, reading] = [h("div"), h("p", { role: "status" })];
  function draw() {
    const chosen = curve[slider.value];
    fill(reading, sentence(chosen));
    slider.ariaValueText = chosen.threshold.toFixed(2);
    if (plot.clientWidth) fill(plot, chart(curve, chosen, plot.clientWidth));
  }
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(plot);
  draw();
  const legend = h(
    "ul",
    { class: "legend" },
    SERIES.map(([name, title]) => h("li", {}, h("i", { class: name }), title)),
  );
  return card(
    "When to hand over",
    { summary: "Have the bot answer from a score upwards, and pass the rest to a person or a larger model." },
    h("figure", { class: "curve" }, plot, legend),
    field("Lowest score to answer at", slider),
    reading,
  );
}

function sentence({ threshold, answered, precision, precision_interval: interval }) {
  const strong = (value) => h("strong", {}, `${value.toFixed(1)}%`);
  const from = ["From a score of ", h("strong", {}, threshold.toFixed(2)), ", it answers "];
  if (precision === null) return [from, "nothing."];
  const range = interval && ` (${interval.map((end) => end.toFixed(0)).join(" to ")})`;
  return [
    from,
    strong(answered),
    " of the rows, and is right in ",
    strong(precision),
    " of those",
    range,
    ".",
  ];
}

function chart(curve, chosen, width) {
  const x = (score) => LEFT + score * (width - LEFT - RIGHT);
  // The axis starts just below the lowest point, since the last few points of precision are what matters.
  const least = Math.min(...curve.flatMap(({ answered, precision }) => [answered, precision ?? 100]));
  const floor = Math.min(20 * Math.floor(least / 20), 80);
  const y = (share) => HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);
  const rules = QUARTERS.map((at) => [
    svg("line", { x1: x(0), x2: x(1), y1: y(at), y2: y(at) }),
    svg("text", { x: LEFT - 8, y: y(at) + 4, "text-anchor": "end" }, `${floor + (100 - floor) * at}%`),
    svg("text", { x: x(at), y: HEIGHT - 6, "text-anchor": "middle" }, at),
  ]);
  const lines = SERIES.map(([name]) => {
    const place = (point) => [x(point.threshold), y((point[name] - floor) / (100 - floor))];
    const [cx, cy] = place(chosen);
    return svg(
      "g",
      { class: name },
      svg("polyline", {
        points: curve
          .filter((point) => point[name] !== null)
          .map(place)
          .join(" "),
      }),
      chosen[name] !== null && svg("circle", { cx, cy, r: 4 }),
    );
  });
  const marker = svg("line", {
    class: "marker",
    x1: x(chosen.threshold),
    x2: x(chosen.threshold),
    y1: y(0),
    y2: y(1),
  });
  const attributes = {
    viewBox: `0 0 ${width} ${HEIGHT}`,
    role: "img",
    "aria-label": "Precision and share answered, by score",
  };
  return svg("svg", attributes, rules, marker, lines);
}
