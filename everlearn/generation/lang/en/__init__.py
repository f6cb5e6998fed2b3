"""English: the one language whose grammar generation knows."""

import re
from collections.abc import Sequence

from everlearn.generation.lang.base import Description, Frame, Language, Spellings, Term
from everlearn.generation.lang.en import facts, grammar, lexicon, plain, reading, syntax
from everlearn.generation.lang.en.names import name_words
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape
from everlearn.generation.surface import capitalized, joined, punctuated, sentences

_QUESTION = re.compile(
    r"^(?:\w+, )?(?:(?:what|when|where|which|who|how|why)\b(?! (?:a|an|you|i)\b)"
    r"|(?:is|are|do|does|did|can|could|shall|should|would|will|may) (?:i|you|we|it|that|this|there)\b"
    r"|anything else)",
    re.IGNORECASE,
)
_IMPERATIVE = re.compile(r"(?:^|, )(?:please \w+|(?:tell|give|let) (?:me|us))\b", re.IGNORECASE)
_BARE = re.compile(
    rf"(?:\w+, )?(?:(?:it|that|they)(?: is| are|'s|'re) (?:the )?)?{PLACEHOLDER.pattern}\W*", re.I
)
_EQUATION = re.compile(rf"(?:The \w+ is|There (?:is|are)) {PLACEHOLDER.pattern}\W*")
_ALTERNATIVE = re.compile(r"\b(?:(?:how|when|where) else|instead(?! of))\b", re.IGNORECASE)
_TENSES = dict.fromkeys(["was", "were", "had", "did"], "was") | dict.fromkeys(["will", "'ll"], "will")
# Nouns that count one thing. Stored pins were aligned with these, so none may be taken out.
_COUNTED_ALIKE = [
    frozenset(map(lexicon.stem, nouns.split()))
    for nouns in (
        "people person passenger traveler traveller adult guest rider party group seat ticket",
        "day night stay",
        "bed bedroom",
        "bath bathroom",
        "stop layover transfer connection",
        "rating rated star",
        "child children kid",
        "price cost fare fee charge rent amount",
        "depart departure leave origin start",
        "arrive arrival destination",
    )
]


class English(Language):
    """Knows English grammar and its closed classes of words, but nothing of any domain."""

    name = "en"
    reads_negation = True
    has_plain_sentences = True
    ordinal_endings = ("st", "nd", "rd", "th")

    def warm_up(self) -> None:
        """Loads the dictionaries, which takes seconds."""
        lexicon.plural(lexicon.verb_form("test", "VB"))

    def vote(self, template: str) -> int:
        """Gives 1 if the template is English, -1 if it is not, and 0 if its words don't tell."""
        return reading.vote(template)

    def terms(self, template: str) -> Sequence[Term]:
        return reading.terms(template)

    def name_stems(self, name: str) -> list[str]:
        words = name_words(name)
        telling = [word for word in words if word not in lexicon.FUNCTION_WORDS or word in ("from", "to")]
        return list(map(lexicon.stem, telling))

    def synonyms(self, stem: str) -> frozenset[str]:
        return frozenset([stem]).union(*(group for group in _COUNTED_ALIKE if stem in group))

    def in_words(self, value: str) -> str | None:
        is_small = value.isascii() and value.isdecimal() and len(value) < 3
        return str(lexicon.inflector().number_to_words(value)) if is_small else None

    def is_numeral(self, word: str) -> bool:
        return word in lexicon.NUMERALS

    def polished(self, template: str, asks: bool = False) -> str:
        parts = sentences(re.sub(r"\bi(?=['’ ,]|$)", "I", punctuated(template, ".")))
        marked = [part[:-1] + "?" if part.endswith(".") and _QUESTION.match(part) else part for part in parts]
        return capitalized(joined(marked))

    def generalized(self, before: str, value: str, after: str) -> tuple[str, str]:
        return grammar.generalized(before, value, after)

    def fitted(self, before: str, value: str, after: str, part: Part) -> tuple[str, str]:
        return grammar.fitted(before, value, after, part)

    def plural(self, noun: str) -> str:
        return lexicon.plural(noun)

    def tense(self, word: str) -> str | None:
        return _TENSES.get(word)

    def is_link(self, word: str) -> bool:
        return word in ("and", "but")

    def is_request(self, sentence: str) -> bool:
        return bool(_IMPERATIVE.search(sentence))

    def is_bare(self, sentence: str) -> bool:
        return bool(_BARE.fullmatch(sentence))

    def leans_back(self, sentence: str) -> bool:
        first, *others = sentence.lower().replace(",", "").split() or [""]
        is_linked = first in lexicon.CONJUNCTIONS | {"if", "both", "either"} or "also" in others[:3]
        return is_linked or bool(_ALTERNATIVE.search(sentence))

    def lists_choices(self, link: Sequence[str]) -> bool:
        return "or" in link

    def statement(self, part: Part) -> str | None:
        return plain.statement(part)

    def flaw(self, sentence: str, shape: Shape) -> str | None:
        return syntax.flaw(sentence, shape)

    def descriptions(self, template: str, shape: Shape) -> list[Description]:
        return syntax.descriptions(template, shape)

    def with_list(self, before: str, run: Sequence[Part], after: str, is_spaced: bool) -> str:
        return facts.with_list(before, run, after, is_spaced)

    def without_value(self, template: str, part: Part) -> str | None:
        noun = re.escape(name_words(part.slot)[0]) if name_words(part.slot) else "(?!)"
        phrase = rf"\b(?:(the|your) )?({noun}),? {re.escape(part.placeholder)}"
        text, count = re.subn(
            phrase, lambda said: f"{said[1] or 'the'} {said[2].lower()}", template, flags=re.I
        )
        return capitalized(text) if count == 1 else None

    def kinds(self, template: str, shape: Shape) -> list[Part]:
        return syntax.kinds(template, shape)

    def is_known(self, word: str) -> bool:
        return lexicon.is_known(word)

    def is_equation(self, sentence: str) -> bool:
        return bool(_EQUATION.fullmatch(sentence))

    def plain(self, shape: Shape, spellings: Spellings, frames: Sequence[Frame] = ()) -> str:
        return plain.plain(shape, spellings, frames)

    def narrowed(
        self, sentence: str, conditions: Shape, spellings: Spellings, frames: Sequence[Frame]
    ) -> str | None:
        return plain.narrowed(sentence, conditions, spellings, frames)
