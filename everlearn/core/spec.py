"""What the shared code needs to know of a kind of model, with no network loaded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from everlearn.core.errors import excerpt
from everlearn.core.examples import Example, Row
from everlearn.core.options import Options
from everlearn.core.settings import Limits, Settings
from everlearn.core.validation import validated

TEXT_ALIASES = ("utterance", "sentence", "ref", "reference", "human_reference", "target", "query", "message")

# A corpus's name for one of its objects, and the function that finds the rows nested in it.
Corpus = tuple[str, Callable[[dict[str, Any]], Iterable[dict[str, Any]]]]


@dataclass(frozen=True)
class KindSpec:
    """A kind's rows and task options. Each kind's `spec.py` makes one."""

    default_model: str
    example: type[Example]
    options: type[Options]
    fields: Mapping[str, tuple[str, ...]]  # those that a row needs, each with its other names in files
    markers: tuple[str, ...]  # the fields that tell this kind of row from others; the first does so alone
    precedence: int  # where a file has the markers of several kinds, the lowest wins
    optional_fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    substitutes: Mapping[str, str] = field(default_factory=dict)  # the column to use for a missing field
    json_fields: tuple[str, ...] = ()  # those for which a table's cell may hold a list or an object
    passage_fields: tuple[str, ...] = ()  # long texts by which a row can be forgotten, too
    name_fields: tuple[str, ...] = ()  # those that name a row's document, by which it is forgotten whole
    other_forms: tuple[tuple[str, ...], ...] = ()  # further sets of fields that make a row, commonest first
    vague_names: tuple[str, ...] = ()  # of its columns, which another kind's table may have as well
    corpora: Mapping[str, Corpus] = field(default_factory=dict)  # by the list that marks each
    domains_of: Callable[[Any], Iterable[str]] = lambda _: ()  # those that an example names, best first
    has_one_answer: bool = False  # whether a later row for a query takes the earlier ones out of use
    # Given such a row's example and one that it takes out of use, fills in what the first says nothing of.
    completed: Callable[[Any, Any], Any] = lambda example, overruled: example
    trains_on_taught: bool = False  # whether the next task's weights learn the taught rows too
    is_reference: Callable[[Any], bool] = lambda _: False  # whether it is only looked up, and trains nothing
    # Given a memory's rows, maps the ids of the references that a later one supersedes to that one's.
    superseded: Callable[[Sequence[Row[Any]]], dict[int, int]] = lambda _: {}
    describe: Callable[[Any], str] = lambda example: excerpt(example.text, 100)  # for a message
    # Checks a row of an evaluation, where that may have another form than a row to learn.
    parse_to_evaluate: Callable[[Mapping[str, Any], Limits], Example] | None = None

    @property
    def forms(self) -> list[set[str]]:
        """Each set of fields that makes a row."""
        return [set(self.fields), *map(set, self.other_forms)]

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
