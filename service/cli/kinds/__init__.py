"""Each kind of model's command, and its scores' headings. Shared commands use only this table."""

from service.cli.kinds import classification, generation, qa

COMMANDS = {"generation": generation.SPEC, "classification": classification.SPEC, "qa": qa.SPEC}
