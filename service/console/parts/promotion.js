// Changes which version is live. Each change names the version that the user saw, so a stale page can't act.
import { call, path } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { noteOf } from "./notes.js";
import { notice, text } from "./widgets.js";

export function gateReasons({ gate }) {
  if (!gate?.reasons.length) return null;
  const reasons = h(
    "ul",
    {},
    gate.reasons.map((reason) => h("li", {}, noteOf(reason))),
  );
  return notice("bad", h("strong", {}, "Why the gate rejected it"), reasons);
}

/** Whether it was done. */
export async function promote(model, version, report) {
  const effect = h(
    "p",
    {},
    text(model.name),
    ` will answer from it in place of version ${model.live_version}.`,
  );
  const reasons = gateReasons(report);
  if (
    !(await ask(`Make version ${version} live?`, [effect, reasons], "Promote", { isDangerous: !!reasons }))
  ) {
    return false;
  }
  const address = path`models/${model.name}/versions/${version}/promote`;
  const send = (force) => call("POST", address, { expected_live: model.live_version, force });
  try {
    return announced(await send(false));
  } catch (error) {
    const loss = error.status === 409 && error.message.match(/^(.*); send force/)?.[1];
    if (!loss) throw error;
    const warning = h("p", { class: "sentence" }, `${loss}.`);
    const isMeant = await ask("This changes which tasks are in use", warning, "Promote anyway", {
      isDangerous: true,
    });
    return isMeant && announced(await send(true));
  }
}

export async function rollBack(model, parent) {
  const effect = [
    h(
      "p",
      {},
      text(model.name),
      ` will answer from version ${parent}${parent ? "" : ", which is untrained"}.`,
    ),
    h(
      "p",
      { class: "muted" },
      `Taught examples stay, and you can promote version ${model.live_version} again.`,
    ),
  ];
  if (!(await ask(`Roll back to version ${parent}?`, effect, "Roll back"))) return false;
  return announced(
    await call("POST", path`models/${model.name}/rollback`, { expected_live: model.live_version }),
  );
}

function announced(model) {
  toast(`Version ${model.live_version} is live.`);
  return true;
}
