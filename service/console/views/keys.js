// Makes, lists and revokes keys. A new key is shown once, and only this page holds it.
import { ownKeyId } from "../parts/access.js";
import { call, getAll, path } from "../parts/api.js";
import { ask, toast } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { moment } from "../parts/format.js";
import { forgetKey, useKey } from "../parts/key.js";
import { action, badge, card, empty, field, heading, notice, select, text } from "../parts/widgets.js";

const ROLES = [
  ["inference", "Inference: only asks"],
  ["reviewer", "Reviewer: also reads, reviews and teaches"],
  ["admin", "Admin: also uploads, promotes and deletes"],
];

let unseenKey; // the reply that has a new key, until the operator has put it away

export async function keysView({ refresh }) {
  const [keys, models] = await Promise.all([getAll("keys"), getAll("models")]);
  const errors = h("div");

  const entry = (key) => {
    const isOwn = key.id === ownKeyId();
    const onclick = action(errors, async () => {
      const effect = [
        h("p", {}, "Whatever uses ", text(key.name), " is refused from now on."),
        isOwn && notice("warn", "This tab uses it too."),
      ];
      if (!(await ask("Revoke this key?", effect, "Revoke", { isDangerous: true }))) return;
      await call("DELETE", path`keys/${key.id}`);
      if (isOwn) return forgetKey();
      if (unseenKey?.id === key.id) unseenKey = null;
      toast(text(key.name), " is revoked.");
      refresh();
    });
    const about = [
      h("code", {}, key.id),
      " · ",
      text(key.models?.join(", ") ?? "all models"),
      " · ",
      moment(key.created_at),
    ];
    const name = [h("strong", {}, text(key.name)), badge(key.role), isOwn && badge("this tab's", "good")];
    return h(
      "li",
      { class: "heading" },
      h("div", { class: "row" }, name, h("span", { class: "muted small" }, about)),
      h("button", { class: "quiet", "aria-label": `Revoke ${key.name}`, onclick }, "Revoke"),
    );
  };
  const list = keys.length
    ? h("ol", { class: "entries", "aria-label": "Keys" }, keys.map(entry))
    : empty(
        "No stored keys",
        ownKeyId()
          ? "Those in the server's settings are not listed."
          : "Anyone who can reach this server may do anything.",
      );
  return [
    heading("Keys", "Give each bot and each person their own, with no more rights than they need."),
    unseenKey ? shownOnce(unseenKey, refresh) : card("Make a key", {}, keyForm(models, refresh)),
    card("Keys in use", {}, errors, list),
  ];
}

function keyForm(models, refresh) {
  const isFirst = !ownKeyId();
  const errors = h("div");
  const name = h("input", {
    required: true,
    placeholder: isFirst ? "admin" : "support-bot",
    autocomplete: "off",
  });
  const role = select(ROLES, isFirst ? "admin" : "inference", { disabled: isFirst });
  const scope = select(
    [
      ["", "All"],
      ["some", "Only some"],
    ],
    "",
    { disabled: isFirst, onchange: () => (some.hidden = !scope.value) },
  );
  const boxes = models.map((model) => h("input", { type: "checkbox", value: model.name }));
  const future = h("input", { autocomplete: "off" });
  const some = h(
    "div",
    { class: "stack tight", hidden: true },
    boxes.map((box) => h("label", { class: "choice" }, box, text(box.value))),
    field("A model that does not exist yet", future),
  );
  const make = async () => {
    const ticked = [
      ...boxes.filter((box) => box.checked).map((box) => box.value),
      future.value.trim(),
    ].filter(Boolean);
    if (scope.value && !ticked.length) return fill(errors, notice("warn", "Choose at least one model."));
    const warning = h(
      "p",
      {},
      "From then on every request needs a key, your bots' too. This tab will use the new one.",
    );
    if (
      isFirst &&
      !(await ask("Close this server to callers with no key?", warning, "Make the key", {
        isDangerous: true,
      }))
    )
      return;
    unseenKey = await call("POST", "keys", {
      name: name.value.trim(),
      role: role.value,
      models: scope.value ? ticked : undefined,
    });
    if (isFirst) useKey(unseenKey.key);
    await refresh();
  };
  return h(
    "form",
    { class: "stack", onsubmit: action(errors, make) },
    isFirst && h("p", { class: "muted" }, "The first key must be an admin's, for all models."),
    h("div", { class: "columns" }, field("Name", name), field("Role", role), field("Models", scope)),
    some,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Make a key")),
    errors,
  );
}

function shownOnce({ name, key }, refresh) {
  const input = h("input", {
    class: "code",
    readonly: true,
    value: key,
    "data-start": true,
    onfocus: () => input.select(),
  });
  const copy = () =>
    navigator.clipboard.writeText(key).then(
      () => toast("Copied."),
      () => input.focus(),
    );
  const done = () => {
    unseenKey = null;
    refresh();
  };
  return card(
    ["The key for ", text(name)],
    { summary: "Store it now. The server keeps only its hash, so it can't be shown again." },
    // Browsers offer the clipboard only over HTTPS, or on this machine.
    h(
      "div",
      { class: "inline" },
      field("New key", input),
      navigator.clipboard && h("button", { onclick: copy }, "Copy"),
    ),
    h("div", { class: "row" }, h("button", { class: "primary", onclick: done }, "I have stored it")),
  );
}
