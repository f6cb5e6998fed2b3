"""Turns a slot's name into English, by the parts of speech of its words."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import wordninja

from everlearn.generation.lang.en.grammar import article
from everlearn.generation.lang.en.lexicon import (
    NEGATIONS,
    PREPOSITIONS,
    is_adjective,
    is_known,
    is_participle,
    is_plural,
    lemmas,
    verb_form,
    word_set,
)

_MAX_GLUED_LETTERS = 40
_COMPOUND_ENDINGS = word_set("friendly accessible compatible compliant proof resistant")  # "family friendly"
_MASS_NOUNS = word_set("internet alcohol breakfast laundry water stock credit cash data support transport")
_PREFIXES = ("over", "under", "out", "up", "down", "pre", "sub")
_SUFFIXES = ("less", "able", "ness", "ship")


class Clause(NamedTuple):
    """A statement. With no subject of its own, it is about the thing that the act describes."""

    predicate: str
    subject: str = ""
    is_label: bool = False  # no sentence, but "name: value"


@lru_cache(maxsize=4_096)
def name_words(name: str) -> tuple[str, ...]:
    """Cuts a name into words: `kids_allowed` and `kidsallowed` are two each."""
    words = name.lower().replace("_", " ").split()
    # Whoever wrote `payout_taxable` has marked where the words end.
    return tuple(_unglued(words[0]) if len(words) == 1 else words)


def _unglued(word: str) -> list[str]:
    if is_known(word) or not (word.isascii() and word.isalpha()) or len(word) > _MAX_GLUED_LETTERS:
        return [word]
    parts: list[str] = []
    for are_words, run in groupby(wordninja.split(word), key=lambda part: is_known(part) and len(part) > 1):
        pieces = list(run)
        parts += pieces if are_words else ["".join(pieces)]
    if len(parts) == 2 and not (
        "NOUN" in lemmas(parts[1]) or parts[1] in PREPOSITIONS or is_participle(parts[1])
    ):
        # A name is more likely two nouns than the commonest words: "card id", and not "car did".
        cuts = ([word[:at], word[at:]] for at in range(3, len(word) - 1))
        parts = next((cut for cut in cuts if all("NOUN" in lemmas(part) for part in cut)), parts)
    known = [part for part in parts if is_known(part)]
    unknown = [part for part in parts if part not in known]
    # An abbreviation may be among them, as in `hasusbport`. But `iban` is not "i ban".
    is_sound = any(len(part) > 2 for part in known) and len(unknown) <= 1 and all(len(u) > 2 for u in unknown)
    return parts if is_sound and parts[0] not in _PREFIXES and parts[-1] not in _SUFFIXES else [word]


def noun_phrase(words: Sequence[str]) -> str | None:
    """Gives the name as it would follow "the", or None if it is no noun."""
    if len(words) == 1 and "NOUN" in lemmas(words[0]) and words[0] not in PREPOSITIONS:
        return words[0]
    if words[0] == "num":
        words = ["number", *([] if words[1:2] == ["of"] else ["of"]), *words[1:]]
    if words[-1] in ("in", "out", "off", "up") and len(words) == 2 and "VERB" in lemmas(words[0]):
        return "-".join(words)  # "check-in"
    is_a_statement = words[0] in ("is", "has", "can") or words[0] in PREPOSITIONS or words[-1] in PREPOSITIONS
    if is_a_statement or is_adjective(words[-1]) or with_value(words, ""):
        return None
    if len(words) > 1 and lemmas(words[0]).keys() == {"VERB"} and _predicate(words, True):  # `accepts_cards`
        return None
    if len(words) > 2 and _is_adjective_phrase(words):
        return None
    return " ".join(words)


def takes_plural_verb(noun: str) -> bool:
    head = next((noun.partition(link)[0] for link in (" of ", " per ", " in ") if link in noun), noun)
    return is_plural(head.rpartition(" ")[2])


def with_value(words: Sequence[str], value: str) -> Clause | None:
    """States the value of a name that is no noun, such as `near` or `leave_at`."""
    phrase = " ".join(words)
    if words[-1] in PREPOSITIONS and len(words) == 2 and lemmas(words[0]).get("VERB") == words[0]:
        if words[1] in ("at", "by") and not is_adjective(words[0]):
            return Clause(f"{verb_form(words[0], 'VBZ')} {words[1]} {value}")
        return None
    if words[-1] in PREPOSITIONS and (len(words) == 1 or is_adjective(words[0])):
        return Clause(f"is {phrase} {value}")
    if len(words) == 3 and words[1] == "for" and "ADJ" in lemmas(words[0]):  # `good_for_meal`
        return Clause(f"is {words[0]} for {value}")
    return None


def flag(words: Sequence[str], is_true: bool) -> Clause | None:
    """States a yes or a no. None if the name makes no sentence."""
    if words[0] == "not" and len(words) > 1:
        return flag(words[1:], not is_true)
    if NEGATIONS.intersection(words) - {"non"}:  # a second denial would be hard to follow
        return None
    if predicate := _predicate(words, is_true):
        return Clause(predicate)
    for at in range(1, len(words)):  # `card_frozen`, `item_in_stock`
        rest = words[at:]
        is_a_state = rest[0] in ("is", "has") or _is_adjective_phrase(rest)
        if is_a_state and rest[0] not in ("of", "free") and (predicate := _predicate(rest, is_true)):
            subject = " ".join(words[:at])
            is_bare = words[at - 1] in _MASS_NOUNS or words[at - 1].endswith("ing")
            if takes_plural_verb(subject) and predicate.startswith("is "):
                return Clause("are" + predicate.removeprefix("is"), subject)
            return Clause(predicate, subject if is_bare else f"the {subject}")
    if words[-1] in PREPOSITIONS or words[-1] == "free":
        return None
    return Clause(_having(words, is_true))


def _predicate(words: Sequence[str], is_true: bool) -> str | None:
    first, rest, negation = words[0], " ".join(words[1:]), "" if is_true else "not "
    if first == "is" and rest:
        return f"is {negation}{rest}"
    if first == "has" and rest:
        return f"has {negation}{rest}" if is_participle(words[1]) else _having(words[1:], is_true)
    if first == "can" and rest:
        return f"{'can' if is_true else 'cannot'} {rest}"
    if _is_adjective_phrase(words) or words[-1] in _COMPOUND_ENDINGS or (first == "non" and rest):
        return f"is {negation}{' '.join(words)}"
    verb = lemmas(first).get("VERB")
    if verb and rest and first == verb_form(verb, "VBZ") and not _is_adjective_phrase(words[1:]):
        return f"{first} {rest}" if is_true else f"does not {verb} {rest}"
    return None


def _is_adjective_phrase(words: Sequence[str]) -> bool:
    """Tells whether the words can follow "it is": "valid", "in stock", "available on steam"."""
    if words[0] in PREPOSITIONS:
        return len(words) > 1
    if len(words) == 1:
        return is_adjective(words[0])
    takes_a_particle = words[1] in PREPOSITIONS or (len(words) == 2 and "ADV" in lemmas(words[1]))
    return is_adjective(words[0]) and takes_a_particle


def _having(words: Sequence[str], is_true: bool) -> str:
    thing, head = " ".join(words), words[-1]
    if not is_true:
        return f"has no {thing}"
    is_countable = "NOUN" in lemmas(head) and not is_plural(head) and not _is_mass(head)
    return f"has {article(thing)} {thing}" if is_countable else f"has {thing}"


def _is_mass(noun: str) -> bool:
    return (
        noun in _MASS_NOUNS
        or noun.endswith(("ing", "ance"))
        or ("NOUN" not in lemmas(noun) and len(noun) > 3)
    )
