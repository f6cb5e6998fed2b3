"""Tells a network's sentence from its garble, which can be true to the act and still unfit to serve."""

from itertools import pairwise

from everlearn.generation.english import FUNCTION_WORDS, word_set
from everlearn.generation.glossary import Glossary, word_pairs
from everlearn.generation.shapes import Shape
from everlearn.generation.words import words

_PLAIN_ENGLISH = """
    Please confirm: the _ is _, the _ and the _. Can you tell me the _? What is the _? Is the _ _ or _?
    It has _, it does not have _ and it is not _. The _ are _ and it is _. It does not offer _ or not serve _.
"""
_PLAIN_PAIRS = frozenset(word_pairs(_PLAIN_ENGLISH))
_BEFORE_A_NAME = word_set("the a an has have no what which with without")
_BEFORE_A_SWITCH = word_set(". , it is not are and")
_AFTER_A_NAME = word_set("is are and . , ?")


def reads_well(template: str, shape: Shape, glossary: Glossary) -> bool:
    """Each two words stand side by side in some stored row, or in a plain frame around a slot's name."""
    allowed: set[tuple[str, str]] = set()
    for part in shape if glossary.english else ():
        name = glossary.name_words(part.slot)
        firsts = name[:2] if name[:1] in (["is"], ["has"]) else name[:1]
        before = _BEFORE_A_NAME if part.placeholder or part.asks else _BEFORE_A_NAME | _BEFORE_A_SWITCH
        allowed |= {(word, first) for word in before for first in firsts} | set(pairwise(name))
        allowed |= {(last, word) for last in name[-1:] for word in _AFTER_A_NAME}
        if part.asks or part.placeholder:  # "Is the day _?", and "the address" for `street_address`
            said = [
                word
                for word in words(template)
                if glossary.names(word, part.slot) and word not in FUNCTION_WORDS
            ]
            allowed |= {
                pair
                for word in said
                for pair in (("the", word), (word, "?"), (word, "and"), (word, "_"), (word, "is"))
            }
        if not part.placeholder and len(name) > 1:  # "does not serve alcohol", "pets are allowed"
            verb = name[0].removesuffix("s")
            allowed |= {
                ("not", verb),
                (verb, name[1]),
                (name[-2], "are"),
                ("are", name[-1]),
                ("not", name[-1]),
            }
    return all(
        pair in glossary.pairs or pair in allowed or (glossary.english and pair in _PLAIN_PAIRS)
        for pair in word_pairs(template)
    )
