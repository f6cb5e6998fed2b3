"""The interface to a language, and the neutral rules for one that we know nothing of."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from everlearn.generation.caching import MIB, memoized
from everlearn.generation.intents import BAD_NEWS, Role, role_of
from everlearn.generation.shapes import Form, Part, Shape, records
from everlearn.generation.surface import capitalized, punctuated, sentences
from everlearn.generation.words import is_placeholder, is_word, words

Spellings = Mapping[str, str]  # words that the rows write with capitals, by their lower case

_STEM_LETTERS = 6
_SIGNS = {Form.YES: "✓", Form.NO: "✗", Form.NONE: "–", Form.ANY: "*", Form.BARE: "–", Form.ACTION: "?"}
_ROLE_SIGNS = {Role.SUCCESS: "✓", Role.MORE: "…?", Role.BYE: "👋"} | dict.fromkeys(BAD_NEWS, "✗")
_ASKING = (Role.REQUEST, Role.CONFIRM, Role.SELECT, Role.PROPOSE)


class Term(NamedTuple):
    """A token, as the verifier reads it."""

    text: str  # in lower case
    stem: str
    sentence: int
    clause: int
    is_content: bool  # a word that can state a fact, unlike "the"
    is_negated: bool = False  # its clause denies something
    is_polar: bool = False  # a yes, a no or a not
    is_name: bool = False  # it has a capital that its place does not explain


class Clause(NamedTuple):
    """A statement. With no subject of its own, it is about the thing that the act describes."""

    predicate: str
    subject: str = ""
    is_whole: bool = False  # a sentence to itself, such as the label "name: value"


class Frame(NamedTuple):
    """The rows' clause for some items. One with no predicate is their way to name a thing."""

    clause: Clause
    items: Shape


class Description(NamedTuple):
    """A clause of a row, and what it is about."""

    clause: Clause
    topic: str = ""  # the slot whose value is its subject
    naming: str = ""  # the words for that, such as "the {}"
    is_of_pronoun: bool = False  # its subject was "it" or "which"
    is_neutral: bool = False  # it says what something is or has, and tells of no event


class Language:
    """Neutral rules, which need no knowledge of the language. A known language overrides them."""

    name = "other"
    reads_negation = False  # whether `terms` can tell a denial
    has_plain_sentences = False  # or else plain wording is a list, which is not joined to sentences
    ordinal_endings: tuple[str, ...] = ()

    def terms(self, template: str) -> Sequence[Term]:
        """Reads a template. Here a clause ends at a mark, and every word may state a fact."""
        return _terms(template)

    def name_stems(self, name: str) -> list[str]:
        """Gives the stems of the words that would say a slot's or an intent's name."""
        return [term.stem for term in self.terms(name.replace("_", " ")) if term.is_content]

    def synonyms(self, stem: str) -> frozenset[str]:
        """Gives the stems that count the same thing, to tell two equal numbers apart in a row."""
        return frozenset([stem])

    def in_words(self, value: str) -> str | None:
        """Spells a number out, as a row may have done."""
        return None

    def is_numeral(self, word: str) -> bool:
        """Tells whether a word is a number or a date, and so a value."""
        return False

    def polished(self, template: str, asks: bool = False) -> str:
        """Mends capitals, spaces and the closing mark. `asks` if the act ends in a question."""
        return capitalized(punctuated(template, "?" if asks else "."))

    def generalized(self, before: str, value: str, after: str) -> tuple[str, str]:
        """Gives the text around a row's value in the form that suits most values."""
        return before, after

    def fitted(self, before: str, value: str, after: str, part: Part) -> tuple[str, str]:
        """Makes the text around a value agree with it."""
        return before, after

    def plural(self, noun: str) -> str:
        return noun + "s"

    def tense(self, word: str) -> str | None:
        """Names the time that an auxiliary verb puts its clause in, unless that is the present."""
        return None

    def is_link(self, word: str) -> bool:
        """Tells whether a word only joins two clauses, as "and" does."""
        return False

    def is_request(self, sentence: str) -> bool:
        """Tells whether a sentence with no question mark asks for something."""
        return False

    def is_bare(self, sentence: str) -> bool:
        """Tells whether a sentence gives a value without saying what it is, as "It is [phone]." does."""
        return not any(map(is_word, words(sentence)))

    def leans_back(self, sentence: str) -> bool:
        """Tells whether a sentence needs the one before it, as one that opens with "But" does."""
        return False

    def lists_choices(self, link: Sequence[str]) -> bool:
        """Tells whether the words from a list's first value on make it a choice."""
        return True

    def statement(self, part: Part) -> str | None:
        """States an item with no quoted value, for the verifier to compare with. None if it can't."""
        return None

    def flaw(self, sentence: str, shape: Shape) -> str | None:
        """Finds words that show a sentence to be garbled."""
        return None

    def descriptions(self, template: str, shape: Shape) -> list[Description]:
        """Cuts a row into the simple clauses that describe something."""
        return []

    def with_list(self, before: str, run: Sequence[Part], after: str, is_spaced: bool) -> str:
        """Puts a slot's expressed values between two texts."""
        return before + (" " if is_spaced else ", ").join(part.value for part in run) + after

    def without_value(self, template: str, part: Part) -> str | None:
        """Makes "the order" of "order [number]". None if the template has no such words."""
        return None

    def kinds(self, template: str, shape: Shape) -> list[Part]:
        """Finds the items whose values a row uses as the noun for a thing, as in "is a [type]"."""
        return []

    def is_known(self, word: str) -> bool:
        """Tells whether the dictionary has a word."""
        return True

    def is_equation(self, sentence: str) -> bool:
        """Tells whether a sentence only equates a noun with a value, as "The hotel is [price]." does."""
        return False

    def plain(self, shape: Shape, spellings: Spellings, frames: Sequence[Frame] = ()) -> str:
        """Words any shape by rule. Here that is a list of slots and values, with signs in place of words."""
        groups = groupby(shape, key=lambda part: (part.domain, part.intent))
        return "\n".join(_listing(record) for _, group in groups for record in records(tuple(group)))

    def narrowed(
        self, sentence: str, conditions: Shape, spellings: Spellings, frames: Sequence[Frame]
    ) -> str | None:
        """Adds conditions to a sentence that counts matches. None if that can't be done."""
        return None


@memoized(8 * MIB)
def _terms(template: str) -> tuple[Term, ...]:
    found, clause = [], 0
    for number, sentence in enumerate(sentences(template)):
        for token in words(sentence):
            stem = token if is_placeholder(token) else token[:_STEM_LETTERS]
            found.append(Term(token, stem, number, clause, is_word(token)))
            if token in ",;:、，":
                clause += 1
        clause += 1
    return tuple(found)


def _listing(record: Shape) -> str:
    role = role_of(record[0].intent)
    entries = []
    for slot, run in groupby((part for part in record if part.slot), key=lambda part: part.slot):
        values = [part.placeholder or part.value or ("?" if part.asks else _SIGNS[part.form]) for part in run]
        entries.append(f"{_label(slot)}: {(' / ' if role in _ASKING else ', ').join(values)}")
    entries += [part.placeholder for part in record if part.placeholder and not part.slot]
    heading = _label(record[0].intent) if role is Role.OTHER else _ROLE_SIGNS.get(role, "")
    text = " ".join(filter(None, [heading, "; ".join(entries)]))
    if role in _ASKING and not text.endswith("?"):
        return f"{text} ?".strip()
    return text or "…"


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()
