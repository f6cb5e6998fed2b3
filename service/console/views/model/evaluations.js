// Scores a model on a file of test rows, and lists the evaluations so far.
import { call, every, get, getAll, isUnfinished, path, randomKey, withQuery } from "../../parts/api.js";
import { columnPicker, refusalOf } from "../../parts/columns.js";
import { fill, h } from "../../parts/dom.js";
import { dropZone, withFiles } from "../../parts/files.js";
import { moment, percent, scoreOf, titleOf } from "../../parts/format.js";
import { action, badge, card, field, row, select, table, text } from "../../parts/widgets.js";
import { evaluationPage } from "../evaluation.js";

const POLL_MS = 2000;

export async function evaluationsTab(context) {
  if (context.item) return evaluationPage(context);
  const { model, query, signal } = context;
  const address = path`models/${model.name}/evaluations`;
  const read = () => get(address, { cursor: query.get("cursor"), limit: 20 }, signal);
  let [page, versions] = await Promise.all([read(), getAll(path`models/${model.name}/versions`)]);
  const list = h("div", {}, tableOf(page.items, address));
  every(POLL_MS, signal, async () => {
    if (page.items.some(isUnfinished)) fill(list, tableOf((page = await read()).items, address));
  });
  const older =
    page.next &&
    h(
      "p",
      {},
      h("a", { class: "button", href: withQuery(`#/${address}`, { cursor: page.next }) }, "Older ones"),
    );
  return [
    card(
      "Evaluate",
      { summary: "On rows that the model has not seen. Nothing in the file is learned." },
      starter(context, versions, address),
    ),
    page.items.length > 0 && card("Evaluations", {}, list, older),
  ];
}

function starter({ model, query, signal }, versions, address) {
  const word = (version) =>
    `v${version}${version === model.live_version ? " (live)" : version ? "" : " (untrained)"}`;
  const numbers = [0, ...versions.filter(({ pruned }) => !pruned).map(({ version }) => version)].reverse();
  const choices = numbers.map((version) => [version, word(version)]);
  const chosen = query.get("version");
  const columns = h("input", { type: "hidden", name: "columns" });
  const encoding = h("input", { name: "encoding", class: "code", placeholder: "Detected" });
  const picker = columnPicker(columns, () => fill(errors));
  const [errors, refusal] = [h("div"), h("div", { class: "stack" })];
  let files, attempt;

  const start = async () => {
    fill(refusal);
    try {
      const { id } = await call("POST", address, withFiles(form, files), {
        headers: { "Idempotency-Key": attempt },
      });
      if (!signal.aborted) location.hash = `#/${address}/${id}`;
    } catch (error) {
      fill(refusal, refusalOf(error));
      picker.show(error, true);
    }
  };
  const form = h(
    "form",
    {
      class: "stack",
      hidden: true,
      onsubmit: action(errors, start),
      onchange: () => (attempt = randomKey()),
    },
    h(
      "div",
      { class: "columns" },
      field("Version", select(choices, chosen ?? model.live_version, { name: "version" })),
      field(
        "Compare with",
        select([["", "Nothing"], ...choices], chosen ? model.live_version : "", { name: "against" }),
      ),
      model.kind === "classification" &&
        field(
          "Its out-of-scope label",
          h("input", { name: "out_of_scope_label", placeholder: "out_of_scope" }),
        ),
      field("Encoding", encoding),
    ),
    columns,
    refusal,
    picker.element,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Evaluate")),
    errors,
  );
  const onFiles = (given) => {
    [files, attempt, form.hidden, columns.value, encoding.value] = [given, randomKey(), false, "", ""];
    picker.clear();
    fill(refusal);
  };
  return [dropZone("Any file of examples that you could upload", onFiles), form];
}

function tableOf(evaluations, address) {
  const rows = evaluations.map(({ id, name, version, against, status, progress, results, created_at }) =>
    row(
      h("a", { href: `#/${address}/${id}` }, text(name)),
      results
        ? `${titleOf(results.main_score)} ${scoreOf(results.main_score, results.scores[results.main_score])}`
        : [badge(status), status === "running" && ` ${percent(progress)}`],
      against === null ? `v${version}` : `v${version} against v${against}`,
      results?.comparison && badge(results.comparison.verdict),
      moment(created_at),
    ),
  );
  return table("Evaluations", ["File", "Result", "Version", "Comparison", "Started"], rows, {
    class: "tasks",
  });
}
