"""Where a text's sentences start and end."""

import re
from collections.abc import Iterator

import regex

# A full stop ends no sentence before a small letter or a digit's next digit, nor after an initial or a
# short capitalized word such as Dr or St. Joining two sentences does less harm than cutting one.
_END = regex.compile(
    r"""\n\s*|[。！？؟]+\s*|(?<![?!])[?!]++["'”’)\]]*\s+"""
    r"""|(?<!(?:^|[\s(.])(?:\p{L}|\p{Lu}\p{Ll}{1,2}))(?<!\.)\.++["'”’)\]]*\s+(?![\p{Ll}\s])"""
)
NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_WORD = re.compile(r"\w+")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yields each sentence's start and end, without the space around it. A line break ends one too."""
    start = len(text) - len(text.lstrip())
    for end in (*(match.end() for match in _END.finditer(text, start)), len(text)):
        if sentence := text[start:end].rstrip():
            yield start, start + len(sentence)
        start = end


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_around(text: str, start: int, end: int, reach: int = 1_000) -> tuple[int, int]:
    """Widens a span to whole sentences, by at most `reach` characters on each side."""
    at = max(start - reach, 0)
    spans = [(at + first, at + last) for first, last in sentence_spans(text[at : end + reach])]
    touched = [edge for first, last in spans if last > start and first < end for edge in (first, last)]
    return min([start, *touched]), max([end, *touched])


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
