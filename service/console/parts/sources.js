// Where a generated sentence can come from: each source's tone, and what it means.
export const SOURCES = {
  memory: ["good", "A taught wording, or a stored row of the same shape."],
  model: ["info", "The network's own sentence, which passed the checks."],
  composed: ["info", "Put together from checked sentences and phrases."],
  plain: ["warn", "Built by rule, since nothing better passed the checks. It needs an example."],
};
