"""Each kind of model's command, and its scores for `evaluate`. Shared commands use only this table."""

from service.cli.kinds import classification, generation, qa

_GENERATION = generation.SPEC._replace(
    score_titles={"ser": "SER %", "bleu": "BLEU", "served_bleu": "served BLEU", "plain": "plain %"},
    fractions=("bleu", "served_bleu"),
)
COMMANDS = {"generation": _GENERATION, "classification": classification.SPEC, "qa": qa.SPEC}
