"""What the shared code needs to know of a kind of model, with no network loaded."""

from dataclasses import dataclass
from typing import Any

from everlearn.core.examples import Example
from everlearn.core.options import Options
from everlearn.core.settings import Settings
from everlearn.core.validation import validated


@dataclass(frozen=True)
class KindSpec:
    """A kind's rows and task options. Each kind's `spec.py` makes one."""

    default_model: str
    example: type[Example]
    options: type[Options]

    def given_options(self, given: dict[str, Any], settings: Settings) -> dict[str, Any]:
        """Checks the options that a request names."""
        options = validated(self.options, given, "option").model_dump(exclude_unset=True)
        settings.check_backbones(options)
        return options

    def effective_options(
        self, given: dict[str, Any], parents: dict[str, Any], settings: Settings
    ) -> Options:
        """Lays a task's own options over those it inherits, and those over the settings and the defaults."""
        defaults = {name: getattr(settings, setting) for name, setting in self.options.from_settings}
        inherited = {name: parents[name] for name in self.options.inherited if name in parents}
        return validated(self.options, defaults | inherited | given, "option")
