"""What is learned from a domain's rows, and one template as that reads it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import groupby

from everlearn.core.priority import yield_to_requests
from everlearn.generation.intents import Role, role_of
from everlearn.generation.lang import Language, Term
from everlearn.generation.shapes import PLACEHOLDER, Form, Part, Shape, placeholders
from everlearn.generation.surface import is_question, sentences
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.entailment import EntailmentModel
from everlearn.generation.verifier.item_model import ItemModel
from everlearn.generation.verifier.phrase_model import PhraseModel
from everlearn.generation.verifier.role_model import RoleModel, exchanged_rows
from everlearn.generation.verifier.values import KnownValues
from everlearn.generation.verifier.word_model import Cause, Feature, WordModel, cause_of, causes_of, features
from everlearn.generation.words import is_placeholder, is_word
from everlearn.nn.entailment import Inference

Clause = tuple[str, ...]  # its stems, with `_` for a value

# Log-odds, chosen on validation rows.
MIN_EVIDENCE = -0.5  # that an item is there
MIN_LEAD = 0.5  # of an item or a slot over another in its place
_AGAINST_A_PERSON = 1.5  # more, to overrule a person
_NAMED_EVIDENCE = 1.0  # of an expressed value that is said letter for letter

_FEW_ROWS = 3


class Author(Enum):
    """Who wrote a template for its act. A person's word counts where the other rows are silent."""

    MACHINE = auto()  # a network wrote it, or it was cut from a row of another act
    ROW = auto()
    PIN = auto()


class Refusal(Exception):
    """Ends a verification, with the reason."""


class Knowledge:
    """The models that a domain's rows train, and the entailment model, which needs no rows."""

    def __init__(
        self, rows: Sequence[Aligned], language: Language, entailment: EntailmentModel | None
    ) -> None:
        self.rows = rows
        self.language = language
        self.entailment = entailment if language.reads_negation else None
        self.words = WordModel(rows, language)
        self.items = ItemModel(rows, language, self.words)
        self.exchanged = exchanged_rows(rows, language)
        self.roles = RoleModel([row for row in rows if row.template not in self.exchanged], language)
        self.phrases = PhraseModel(rows, language)
        self.values = KnownValues(rows, language)
        self.clauses: dict[Clause, Counter[Cause]] = defaultdict(Counter)  # the items of the rows with each
        self.intents_of: dict[str, set[str]] = defaultdict(set)  # that the rows have each slot under
        self.statements_with: dict[str, set[str]] = {}  # the unquoted slots that all of a word's rows have
        self.asking = Counter[str]()  # for each intent, its rows that have a question
        for row in yield_to_requests(rows):
            self.asking.update(
                {part.intent for part in row.shape if any(map(is_question, sentences(row.template)))}
            )
            for part in row.shape:
                self.intents_of[part.slot].add(part.intent)
            stated = {part.slot for part in row.shape if cause_of(part).kind == "statement"}
            for term in language.terms(row.template):
                self.statements_with[term.text] = stated & self.statements_with.get(term.text, stated)
            for clause in set(_clauses(language.terms(row.template)).values()):
                self.clauses[clause].update({cause_of(part) for part in row.shape})

    def knows(self, part: Part) -> bool:
        """Tells whether some row has the item, and some row its intent."""
        rows = self.words.rows_with
        return bool(rows[cause_of(part)] and rows[Cause("intent", part.intent)])

    def is_rare(self, cause: Cause) -> bool:
        """Tells whether too few rows have the cause to judge one of them by the others."""
        return self.words.rows_with[cause] <= _FEW_ROWS


@dataclass(frozen=True)
class Reading:
    """A template beside the shape that it should state."""

    known: Knowledge
    template: str
    shape: Shape
    author: Author = Author.MACHINE
    beside: Shape = ()  # the reply's other items, if this is one piece of it
    shows_intent: bool = True  # False for a piece that goes on from one that does

    @property
    def is_machines(self) -> bool:
        return self.author is Author.MACHINE

    @property
    def allowance(self) -> float:
        """The further log-odds that it takes to refuse this author."""
        return 0.0 if self.is_machines else _AGAINST_A_PERSON

    @cached_property
    def terms(self) -> Sequence[Term]:
        return self.known.language.terms(self.template)

    @cached_property
    def features(self) -> dict[Feature, list[Term]]:
        return features(self.terms)

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.template)

    @cached_property
    def clauses(self) -> dict[int, Clause]:
        return _clauses(self.terms)

    @cached_property
    def causes(self) -> list[Cause]:
        return causes_of(self.shape)

    @cached_property
    def roles(self) -> set[Role]:
        return {role_of(part.intent) for part in self.shape}

    @cached_property
    def _logits(self) -> dict[Cause, float]:
        return self.known.items.logits(self.terms)

    def odds(self, cause: Cause) -> float:
        """Gives the item model's log-odds that the template has the cause."""
        return self._logits.get(cause, -math.inf)

    def evidence(self, part: Part) -> float:
        """Gives the log-odds that the template states an item that has no quoted value."""
        odds = self.odds(cause_of(part))
        return max(odds, _NAMED_EVIDENCE) if part.value and self._names_value(part) else odds

    def _names_value(self, part: Part) -> bool:
        """Tells whether an expressed value is said letter for letter, and not just as some slot's name."""
        names = set(self.known.words.name_features(part))
        slots = {stem for other in self.shape for stem in self.known.language.name_stems(other.slot)}
        return names <= self.features.keys() and any(stem not in slots for stem, _ in names)

    def unusual_words(self) -> int:
        """Counts the words of statements that few rows have for these items. Each may add a fact."""
        words, names = self.known.words, self.known.words.names(self.causes)
        stating = (
            feature
            for feature, (term, *_) in self.features.items()
            if term.is_content and not term.is_polar and not is_question(self.sentences[term.sentence])
        )
        return sum(feature not in names and words.is_unusual(feature, self.causes) for feature in stating)

    def cues(self, part: Part) -> list[Term]:
        """Gives the terms that the item explains better than the rest of the shape does."""
        return self.known.words.cues(part, self.shape, self.features)

    def shows(self, part: Part) -> bool:
        """One word can't count for two items, so each needs a cue of its own."""
        return self.evidence(part) >= MIN_EVIDENCE and (not part.slot or bool(self.cues(part)))

    def has_whole_wording(self, part: Part) -> bool:
        """Tells whether the template has the item's name, or all the words with which a row says it."""
        if self._names_value(part):
            return True
        for row in (row for row in self.known.rows if cause_of(part) in map(cause_of, row.shape)):
            cues = Reading(self.known, row.template, row.shape).cues(part)
            wording = {(cue.stem, cue.is_negated) for cue in cues if cue.is_content}
            if wording and wording <= self.features.keys():
                return True
        return False

    def rival(self, *kinds: str, slot: str = "") -> tuple[float, Cause | None]:
        """Finds the likeliest cause of these kinds that the shape lacks, with its log-odds."""
        absent = (cause for cause in self._logits if cause.kind in kinds and cause not in self.causes)
        found = ((self._logits[cause], cause) for cause in absent if slot in ("", cause.name))
        return max(found, default=(-math.inf, None))

    def infer(self, premise: str, hypothesis: str | None) -> Inference | None:
        """Asks the entailment model, if there is one. Letters stand in for the values."""
        if not (self.known.entailment and hypothesis):
            return None
        letters = {
            placeholder: chr(ord("A") + at % 26) for at, placeholder in enumerate(placeholders(self.shape))
        }
        pair = (PLACEHOLDER.sub(lambda found: letters[found[0]], text) for text in (premise, hypothesis))
        return self.known.entailment.infer(*pair)


def described(cause: Cause) -> str:
    """Names a cause in a reason."""
    if cause.kind == "statement" and cause.value != Form.ACTION:
        return f"{cause.name}={'' if cause.value == Form.BARE else cause.value}"
    return {"question": "a request for ", "intent": "the intent "}.get(cause.kind, "") + repr(cause.name)


def _clauses(terms: Sequence[Term]) -> dict[int, Clause]:
    found = {}
    for number, run in groupby(terms, key=lambda term: term.clause):
        said = (term for term in run if is_word(term.text) or is_placeholder(term.text))
        found[number] = tuple("_" if is_placeholder(term.text) else term.stem for term in said)
    return found
