// A model's part of the audit trail.
import { get, path, withQuery } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { moment, wordsOf } from "../../parts/format.js";
import { card, row, table, text } from "../../parts/widgets.js";

const IDS_SHOWN = 8;

export async function historyTab({ model, query }) {
  const { items, next } = await get("audit", { model: model.name, cursor: query.get("cursor"), limit: 50 });
  const rows = items.map(({ at, actor, action, details }) =>
    row(moment(at), wordsOf(action), text(described(details)), h("span", { class: "muted" }, text(actor))),
  );
  const older = withQuery(path`#/models/${model.name}/history`, { cursor: next });
  return card(
    "History",
    { summary: "Who changed what, newest first." },
    table("Changes", ["When", "Change", "Details", "By"], rows, { class: "wide" }),
    next && h("p", {}, h("a", { class: "button", href: older }, "Older changes")),
  );
}

function described(details) {
  const shown = (value) =>
    Array.isArray(value)
      ? value.slice(0, IDS_SHOWN).join(", ") + (value.length > IDS_SHOWN ? "…" : "")
      : `${value ?? ""}`;
  return Object.entries(details)
    .filter(([, value]) => shown(value))
    .map(([name, value]) => `${name} ${shown(value)}`)
    .join(" · ");
}
