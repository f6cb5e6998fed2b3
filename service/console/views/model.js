// One model: its heading, and the tab that the address names.
import { isAdmin } from "../parts/access.js";
import { get, path, withQuery } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { KINDS } from "../parts/format.js";
import { empty, heading, notice, text } from "../parts/widgets.js";
import { casesTab } from "./model/cases.js";
import { dataTab } from "./model/data.js";
import { evaluationsTab } from "./model/evaluations.js";
import { historyTab } from "./model/history.js";
import { trafficTab } from "./model/traffic.js";
import { versionsTab } from "./model/versions.js";
import { wordingsTab } from "./model/wordings.js";

// A tab is a view that is also given the `model`, and the `item` after its own name in the address.
const TABS = [
  { name: "", title: "Versions", view: versionsTab },
  { name: "data", title: "Data", view: dataTab },
  { name: "wordings", title: "Wordings", view: wordingsTab, kind: "generation" },
  { name: "evaluations", title: "Evaluations", view: evaluationsTab },
  { name: "traffic", title: "Traffic", view: trafficTab },
  { name: "cases", title: "Must-pass cases", view: casesTab },
  { name: "history", title: "History", view: historyTab, may: isAdmin },
];

export async function modelView({ name, rest: [chosen = "", item], ...context }) {
  const model = await get(path`models/${name}`);
  const tabs = TABS.filter(({ kind = model.kind, may }) => kind === model.kind && may?.() !== false);
  const tab = tabs.find((one) => one.name === chosen);
  const link = (one) =>
    h(
      "a",
      { href: path`#/models/${name}` + (one.name && `/${one.name}`), "aria-current": one === tab && "page" },
      one.title,
    );
  const state = model.live_version ? `version ${model.live_version} is live` : "untrained";
  return [
    heading(
      text(name),
      [KINDS[model.kind], model.backbone, state].filter(Boolean).join(" · "),
      h("a", { class: "button", href: withQuery("#/playground", { model: name }) }, "Try it"),
      isAdmin() &&
        h("a", { class: "button primary", href: withQuery("#/upload", { model: name }) }, "Add examples"),
    ),
    h("nav", { class: "tabs", "aria-label": "About this model" }, tabs.map(link)),
    model.kind === "qa" && !chosen && (await lapsedNotice(name)),
    model.error && notice("bad", text(model.error)),
    tab ? await tab.view({ model, item, ...context }) : empty("Nothing is at this address", "Choose a tab."),
  ];
}

async function lapsedNotice(model) {
  const { items } = await get("memory", { model, lapsed: true, limit: 1 });
  const link = h("a", { href: withQuery("#/memory", { model, origin: "lapsed" }) }, "See which");
  return (
    items.length > 0 &&
    notice("warn", "Some taught answers have lapsed, since their words have left the documents. ", link)
  );
}
