"""Spots texts that mean nothing to the encoder. It puts them near any stored slang, and so in scope."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from everlearn.classification.characters import spaced_units
from everlearn.classification.spelling import MAX_CHARS, WORD

_LETTERS_IN_A_PIECE = 2.5  # real words break into longer pieces


def is_word(tokenizer: Tokenizer, word: str) -> bool:
    return len(_pieces(tokenizer, word)) == 1


def is_noise(tokenizer: Tokenizer, text: str, neighbours: Sequence[str]) -> bool:
    """Tells whether a text has no word or symbol that the encoder knows, and is spelled like no neighbour."""
    text = text[:MAX_CHARS]
    is_unread = not tokenizer.decode(_pieces(tokenizer, text)).strip()  # decoding drops the unknown token
    if not is_unread and not _is_fragments(tokenizer, text):
        return False
    own = _trigrams(text)
    if own and 2 * len(own & set().union(*map(_trigrams, neighbours))) >= len(own):
        return False
    # Where stored texts break up as badly, that is how names, codes or the whole language look.
    return is_unread or 3 * sum(_is_fragments(tokenizer, one) for one in neighbours) < len(neighbours)


def _is_fragments(tokenizer: Tokenizer, text: str) -> bool:
    words = WORD.findall(text[:MAX_CHARS])
    if not words or any(map(str.isdigit, text[:MAX_CHARS])):
        return False
    counts = (len(_pieces(tokenizer, word)) for word in words)
    return all(
        count > max(1, len(word) / _LETTERS_IN_A_PIECE) for word, count in zip(words, counts, strict=True)
    )


def _pieces(tokenizer: Tokenizer, text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(f" {text}", add_special_tokens=False).ids
    return ids


def _trigrams(text: str) -> set[str]:
    units = [f" {unit} " for unit in spaced_units(text).split()]
    return {unit[at : at + 3] for unit in units for at in range(len(unit) - 2)}
