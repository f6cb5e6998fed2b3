// Teaches one example, and lets the operator overrule the verifier.
import { call } from "./api.js";
import { toast } from "./dialog.js";
import { fill, h } from "./dom.js";
import { action, failure, text } from "./widgets.js";

/** A listener that teaches `exampleOf()`, if any. A refusal shows in `errors`, with an offer to force it if that can work. */
export function teaching(model, exampleOf, errors, onTaught) {
  const send = async (example, force) => {
    const { notes } = await call("POST", "memory", { model, examples: [example], force });
    await onTaught();
    if (notes.length) toast("Taught, but ", text(notes[0]), ".");
  };
  return action(errors, async () => {
    const example = exampleOf();
    if (!example) return;
    try {
      await send(example, false);
    } catch (error) {
      if (!error.canForce) throw error;
      const onclick = action(errors, () => send(example, true));
      const offer = h("div", { class: "row" }, h("button", { onclick }, "Pin it anyway"));
      fill(errors, h("div", { class: "stack tight" }, failure(error), offer));
      errors.scrollIntoView({ block: "nearest" });
    }
  });
}
