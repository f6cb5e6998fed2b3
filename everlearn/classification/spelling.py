"""Corrects slips of the keyboard, toward the words of the stored texts."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from string import ascii_lowercase

WORD = re.compile(r"[^\W\d_]+")
MAX_CHARS = 200  # one slip changes little in a longer text
_LETTERS = range(3, 21)


class Speller:
    """Counts the stored texts' words. One thread may change it while others read."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, *texts: str) -> None:
        self._counts.update(WORD.findall(" ".join(text[:MAX_CHARS] for text in texts).lower()))

    def remove(self, text: str) -> None:
        for word in _words(text):
            self._counts[word] -= 1
            if not self._counts[word]:
                del self._counts[word]

    def corrected(self, text: str, is_word: Callable[[str], bool]) -> str:
        """Replaces each unknown word that is one slip from a stored one. `is_word` vouches for others."""

        def corrected_word(found: re.Match[str]) -> str:
            word = found[0].lower()
            if len(word) not in _LETTERS or word in self._counts or is_word(word):
                return found[0]
            stored = sorted(filter(self._counts.__contains__, _one_slip_from(word)))
            return max(stored, key=self._counts.__getitem__, default=found[0])

        return text if len(text) > MAX_CHARS else WORD.sub(corrected_word, text)


def _words(text: str) -> list[str]:
    return WORD.findall(text[:MAX_CHARS].lower())


def _one_slip_from(word: str) -> Iterator[str]:
    """The first letter is only swapped, since it may be all that parts `deactivate` from `reactivate`."""
    letters = {*ascii_lowercase, *word}
    yield word[1] + word[0] + word[2:]
    for cut in range(1, len(word) + 1):
        start, rest = word[:cut], word[cut:]
        yield start + rest[1:]
        yield start + rest[1:2] + rest[:1] + rest[2:]
        for letter in letters:
            yield start + letter + rest
            yield start + letter + rest[1:]
