"""The rules for quoted values, which are exact and hold in any language."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from everlearn.core.priority import yield_to_requests
from everlearn.generation.lang import Language
from everlearn.generation.shapes import PLACEHOLDER, Shape, placeholders, placeholders_in, readable
from everlearn.generation.templates import Aligned
from everlearn.generation.words import words

Phrase = tuple[str, ...]

_HAN_AMOUNT = re.compile("[二三四五六七八九十百千万零〇两][十百千万円元块時点人泊名]|[一][十百千万円元块泊]")


def misquoted(template: str, shape: Shape) -> str | None:
    """Says why the template does not quote each value once, or mixes two records' values."""
    wanted, spoken = placeholders(shape), placeholders_in(template)
    if missing := wanted - spoken:
        return f"it lacks {readable(next(iter(missing)))}"
    if extra := spoken - wanted:
        return f"it has {readable(next(iter(extra)))} too often"
    if not any(map(str.isalnum, template)):
        return "it is empty"
    return "it mixes the values of one record with those of the next" if _mixes(template, shape) else None


def _mixes(template: str, shape: Shape) -> bool:
    """In `name=A; price=1; name=B; price=2`, "A and B cost 1 and 2" leaves it to the reader to pair them."""
    repeated = {placeholder for placeholder, count in placeholders(shape).items() if count > 1}
    wanted = [part.placeholder for part in shape if part.placeholder in repeated]
    if len(repeated) < 2 or wanted[0] == wanted[1]:
        return False
    spoken = [placeholder for placeholder in PLACEHOLDER.findall(template) if placeholder in repeated]
    numbers = [spoken[:at].count(placeholder) for at, placeholder in enumerate(spoken)]
    return numbers != sorted(numbers)


class KnownValues:
    """Finds a value that the act does not hold: a number, or what other rows have as a value."""

    def __init__(self, rows: Sequence[Aligned], language: Language) -> None:
        self._language = language
        as_value = Counter(words(value) for row in rows for value in row.values)
        self._by_first_word: dict[str, set[Phrase]] = defaultdict(set)
        for phrase in as_value:
            if len("".join(phrase)) > 1 and any(term.is_content for term in language.terms(" ".join(phrase))):
                self._by_first_word[phrase[0]].add(phrase)
        # "Hotel" is no value where it is far more often a plain word.
        as_text = Counter(
            phrase for row in yield_to_requests(rows) for phrase in self._phrases_in(row.template)
        )
        for phrase, count in as_text.items():
            if count > 3 * as_value[phrase] and len(phrase) == 1:
                self._by_first_word[phrase[0]].remove(phrase)

    def invented(self, template: str, shape: Shape) -> str | None:
        """Says which value the template has of its own. The 5G of `has_5g` is the act's."""
        names = " ".join(f"{part.domain} {part.slot} {part.value}" for part in shape).replace("_", " ")
        own = set(words(names))
        text = PLACEHOLDER.sub(" ", template)
        numbers = [word for word in words(text) if any(map(str.isdigit, word))]
        numbers = [word for word in numbers if word.isdigit() or word not in own] + _HAN_AMOUNT.findall(text)
        if numbers:
            return f"it states the number {numbers[0]}, which the act does not hold"
        for word in words(text):
            if self._language.is_numeral(word) and word not in own:
                return f"it says {word!r}, which the act does not hold"
        stems = set(self._language.name_stems(names))
        for phrase in self._phrases_in(template):
            if not stems.issuperset(self._language.name_stems(" ".join(phrase))):
                return f"it says {' '.join(phrase)!r}, which is a value in other rows and not in this act"
        return None

    def _phrases_in(self, template: str) -> Iterator[Phrase]:
        tokens = words(template)
        for at, token in enumerate(tokens):
            for phrase in sorted(self._by_first_word.get(token, ())):
                if tokens[at : at + len(phrase)] == phrase:
                    yield phrase
