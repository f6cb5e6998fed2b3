// Shows a file's first cells, and lets the operator say what each column holds.
import { fill, h } from "./dom.js";
import { problemTable } from "./problems.js";
import { failure, field, notice, select, text } from "./widgets.js";

const FIELDS = new Map([
  ["", "Not used"],
  ["text", "Text"],
  ["label", "Label"],
  ["act", "Act"],
  ["question", "Question"],
  ["context", "Passage"],
  ["answers", "Answer"],
  ["answer_start", "Answer's start"],
  ["entities", "Entities"],
  ["expecting", "Expecting"],
  ["document", "Document"],
  ["title", "Title"],
  ["url", "Link"],
  ["domain", "Domain"],
]);
const SETTING = /\b(?:sheet|default_label)=(?:"[^"]*"|[^,]*)/g;
const IGNORED = /\b(\w+)=-(?=,|$)/g;

/** Writes the choices in `input`, as the API's `columns`, and then calls `onChange`. */
export function columnPicker(input, onChange) {
  const content = h("div", { class: "stack tight" });
  const element = h("details", { hidden: true }, h("summary", {}, "What each column holds"), content);
  let sheets, sheet, hasHeader;

  function write(names, fields, unused = []) {
    const settings = (input.value.match(SETTING) ?? []).filter((one) => !sheet || !one.startsWith("sheet"));
    const ignored = new Set([...[...input.value.matchAll(IGNORED)].map((match) => match[1]), ...unused]);
    // A field that is only left out would be found again by its column's name.
    const byName = [
      ...fields.map((one, at) => one && `${one}=${quoted(names[at])}`),
      ...[...ignored].map((one) => one && !fields.includes(one) && `${one}=-`),
    ];
    const places = hasHeader ? byName : fields.map((one) => one || "-");
    input.value = [sheet && `sheet=${quoted(sheet)}`, ...settings, ...places].filter(Boolean).join(",");
    onChange();
  }

  function sampleList({ names, fields: given, rows, is_table }) {
    const width = Math.max(names.length, ...rows.map((cells) => cells.length));
    const columns = [...Array(width).keys()];
    const choose = (at) => {
      const chosen = choices[at].value;
      for (const other of choices) if (other !== choices[at] && other.value === chosen) other.value = "";
      write(
        names,
        choices.map((one) => one.value),
        given,
      );
    };
    const choices = columns.map((at) => {
      const offered = FIELDS.has(given[at] ?? "") ? [...FIELDS] : [...FIELDS, [given[at], given[at]]];
      // A header can't name a column that has no name, or the same as an earlier one.
      const disabled = hasHeader && (!names[at]?.trim() || names.indexOf(names[at]) < at);
      const label = `Column ${at + 1}${hasHeader && names[at] ? `, ${names[at]}` : ""}`;
      return select(offered, given[at] ?? "", { "aria-label": label, disabled, onchange: () => choose(at) });
    });
    const line = (at) => {
      const cells = (hasHeader ? rows : [names, ...rows]).map((one) => one[at]).filter(Boolean);
      const name = h("strong", {}, text((hasHeader && names[at]) || `Column ${at + 1}`));
      const values = h(
        "div",
        { class: "clamped muted small" },
        cells.map((cell, place) => [place > 0 && " · ", text(cell)]),
      );
      return h("li", { class: "inline" }, h("div", {}, name, values), choices[at]);
    };
    const onchange = ({ target }) => {
      hasHeader = target.checked;
      const fields = columns.map((at) => (hasHeader ? "" : choices[at].value));
      write(names, fields);
      draw({ names, fields, rows, is_table });
    };
    const header = h("input", { type: "checkbox", checked: hasHeader, onchange });
    return [
      h("ol", { class: "entries long sample", "aria-label": "The file's first cells" }, columns.map(line)),
      is_table && h("label", { class: "choice" }, header, "The first row names the columns"),
    ];
  }

  function sheetField() {
    const onchange = ({ target }) => {
      [sheet, hasHeader, input.value] = [target.value, true, ""];
      write([], []);
    };
    const choices = [["", "Choose one"], ...sheets.map((one) => [one, one]), ["*", "All of them"]];
    return field("Sheet", select(choices, sheet, { onchange }));
  }

  function draw(sample) {
    const controls = () => [...content.querySelectorAll("select, input")];
    const focused = controls().indexOf(document.activeElement);
    fill(content, sheets && sheetField(), sample && sampleList(sample));
    controls()[focused]?.focus();
  }

  const clear = () =>
    ([sheets, sheet, hasHeader, element.hidden, element.open] = [null, "", true, true, false]);
  clear();
  return {
    element,
    clear,
    /** Takes a check's preview, or its refusal. */
    show(reply, isRefusal = false) {
      sheets = reply.sheets ?? sheets;
      draw(reply.table);
      element.hidden = !sheets && !reply.table;
      element.open ||= isRefusal;
    },
  };
}

/** Says why a file was refused. Where the picker can mend it, that takes the place of advice for the command. */
export function refusalOf(error) {
  const isAboutColumns = /`columns`|needs the field/.test(error.message) && (error.table || error.sheets);
  if (!isAboutColumns) return [failure(error), error.problems && problemTable(error)];
  const advice = error.sheets
    ? "Several sheets hold examples. Choose one."
    : "Choose what each column holds: a text and its label, an act and its text, or a question and its answer.";
  return h("div", { role: "alert" }, notice("warn", advice));
}

function quoted(name) {
  return name.includes('"') && !name.includes("'") ? `'${name}'` : `"${name.replaceAll('"', "")}"`;
}
