"""Turns a slot's name into English, by the parts of speech of its words."""

from collections.abc import Sequence
from itertools import groupby

import wordninja

from everlearn.generation.caching import MIB, memoized
from everlearn.generation.lang.base import Clause
from everlearn.generation.lang.en.grammar import article
from everlearn.generation.lang.en.lexicon import (
    DENIALS,
    INTRANSITIVE_PARTICIPLES,
    NEGATIONS,
    PREPOSITIONS,
    has_plural,
    is_adjective,
    is_gradable,
    is_known,
    is_participle,
    is_plural,
    lemmas,
    verb_form,
    word_set,
)

_MAX_GLUED_LETTERS = 40
_COMPOUND_ENDINGS = word_set("friendly accessible compatible compliant proof resistant")  # "family friendly"
_MASS_NOUNS = word_set("""
    access advice alcohol assembly breakfast cash cover coverage credit data equipment information internet
    laundry postage power protection stock storage support transport water
""")
_PREFIXES = ("over", "under", "out", "up", "down", "pre", "sub")
_SHORT_FORMS = {
    "acct": "account",
    "addr": "address",
    "amt": "amount",
    "avg": "average",
    "dest": "destination",
    "dob": "date of birth",
    "max": "maximum",
    "num": "number",
    "qty": "quantity",
    "ref": "reference",
}
_IMPLIED = {"phone": ("number",), "email": ("address",)}
_OF_A_KIND = word_set("accepted allowed available included permitted provided required welcome")  # "pets are"
_POSTPOSITIVES = word_set("due left remaining owing pending")  # adjectives that look like none
_SUFFIXES = ("less", "able", "ness", "ship")


@memoized(MIB)
def name_words(name: str) -> tuple[str, ...]:
    """Cuts a name into words: `kids_allowed` and `kidsallowed` are two each."""
    words = name.lower().replace("_", " ").split()
    # Whoever wrote `payout_taxable` has marked where the words end.
    return tuple(_unglued(words[0]) if len(words) == 1 else words)


def spelled_out(words: Sequence[str]) -> tuple[str, ...]:
    """Writes a programmer's short forms in full: `num_stops` is "number of stops"."""
    found = " ".join(_SHORT_FORMS.get(word, word) for word in words).split()
    if len(found) > 1 and (found[0] == "number" or found[:2] == ["no", "of"]) and is_plural(found[-1]):
        found = ["number", "of", *(found[2:] if found[1] == "of" else found[1:])]
    if len(found) > 1 and found[-1] == "no":
        found[-1] = "number"
    return (*found, *_IMPLIED.get(found[-1], ())) if found else ()


def _unglued(word: str) -> list[str]:
    if is_known(word) or not (word.isascii() and word.isalpha()) or len(word) > _MAX_GLUED_LETTERS:
        return [word]
    if word.endswith("ed") and any(len(wordninja.split(word[:-cut])) == 1 for cut in (1, 2, 3)):
        return [word]  # `microchipped`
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
    if words[-1] in DENIALS:
        return None
    if len(words) == 1 and words[0] not in PREPOSITIONS and _may_be_a_noun(words[0]):
        return words[0]
    if words[-1] in ("in", "out", "off", "up") and len(words) == 2 and _is_base_verb(words[0]):
        return "-".join(words)  # "check-in"
    is_a_statement = words[0] in ("is", "has", "can") or words[0] in PREPOSITIONS or words[-1] in PREPOSITIONS
    if is_a_statement or is_adjective(words[-1]) or qualified_noun(words) or with_value(words, ""):
        return None
    if len(words) > 1 and lemmas(words[0]).keys() == {"VERB"} and _predicate(words, True):  # `accepts_cards`
        return None
    if (len(words) > 2 and _is_adjective_phrase(words)) or _with_own_verb(words):
        return None
    return " ".join(words)


def _with_own_verb(words: Sequence[str]) -> Clause | None:
    """Reads a name that is a subject and its verb, such as `you_pay` or `fee_applies`."""
    *owner, last = words
    parts = lemmas(last)
    if owner in (["you"], ["we"]) and parts.get("VERB") == last:
        return Clause(last, owner[0])
    is_a_verb = parts.keys() == {"VERB"} and last == verb_form(parts["VERB"], "VBZ")
    noun = noun_phrase(owner) if owner and is_a_verb else None
    return Clause(last, f"the {noun}") if noun else None


def _may_be_a_noun(word: str) -> bool:
    """The dictionary has "audio" only as an adjective, but no one says "it is more audio"."""
    parts = lemmas(word)
    return "NOUN" in parts or (parts.keys() == {"ADJ"} and word.endswith(("o", "a", "i")))


def qualified_noun(words: Sequence[str]) -> str | None:
    """Gives the noun of a name that has its adjective last, as `refund_due` and `points_earned` do."""
    is_qualified = len(words) > 1 and (words[-1] in _POSTPOSITIVES or is_adjective(words[-1]))
    return noun_phrase(words[:-1]) if is_qualified and words[-1] not in PREPOSITIONS else None


def takes_plural_verb(noun: str) -> bool:
    head = next((noun.partition(link)[0] for link in (" of ", " per ", " in ") if link in noun), noun)
    return is_plural(head.rpartition(" ")[2]) or head.endswith("ings")


def with_value(words: Sequence[str], value: str) -> Clause | None:
    """States the value of a name that ends in a preposition, such as `near` or `receipt_sent_to`."""
    if len(words) == 3 and words[1] == "for" and (is_adjective(words[0]) or is_gradable(words[0])):
        return Clause(f"is {words[0]} for {value}")  # `good_for_meal`
    if value and (clause := _with_own_verb(words)):
        return clause._replace(predicate=f"{clause.predicate} {value}")
    return _with_preposition(words, value)


def _with_preposition(words: Sequence[str], value: str) -> Clause | None:
    if words[-1] not in PREPOSITIONS or words[0] in ("is", "has", "can"):
        return None
    if len(words) == 1:
        return Clause(f"is {words[0]} {value}")
    *owner, word, preposition = words
    noun = noun_phrase(owner) if owner else ""
    if noun is None:
        return None
    subject, be = noun and f"the {noun}", "are" if noun and takes_plural_verb(noun) else "is"
    verb = lemmas(word).get("VERB")
    if verb and word == verb_form(verb, "VBZ"):
        return Clause(f"{word} {preposition} {value}", subject)
    if is_adjective(word) or word in _POSTPOSITIVES:
        return Clause(f"{be} {word} {preposition} {value}", subject)
    if verb == word and not owner and (preposition in ("at", "by") or "NOUN" not in lemmas(word)):
        return Clause(f"{verb_form(word, 'VBZ')} {preposition} {value}")
    noun = noun_phrase(words[:-1]) if preposition not in ("in", "out", "off", "up") else None
    return Clause(f"is {preposition} {value}", f"the {noun}") if noun else None


def flag(words: Sequence[str], is_true: bool) -> Clause | None:
    """States a yes or a no. None if the name makes no sentence."""
    if words[0] == "not" and len(words) > 1:
        return flag(words[1:], not is_true)
    if NEGATIONS.intersection(words) - {"non"}:  # a second denial would be hard to follow
        return None
    if predicate := _predicate(words, is_true):
        return Clause(predicate)
    if clause := _with_own_verb(words):
        verb = lemmas(words[-1])["VERB"]
        return (
            clause
            if is_true
            else clause._replace(predicate=f"{'do' if verb == words[-1] else 'does'} not {verb}")
        )
    return _of_a_noun(words, is_true)


def _of_a_noun(words: Sequence[str], is_true: bool) -> Clause | None:
    for at in range(1, len(words)):  # `card_frozen`, `item_in_stock`
        rest = words[at:]
        is_a_state = rest[0] in ("is", "has") or _is_adjective_phrase(rest)
        if is_a_state and rest[0] not in ("of", "free") and (predicate := _predicate(rest, is_true)):
            subject = " ".join(words[:at])
            is_bare = words[at - 1] in _MASS_NOUNS or words[at - 1].endswith("ing")
            if takes_plural_verb(subject) and predicate.startswith(("is ", "has ")):
                subject = subject if _OF_A_KIND.intersection(rest) else f"the {subject}"
                return Clause(
                    ("are" if predicate[0] == "i" else "have") + predicate[predicate.index(" ") :], subject
                )
            return Clause(predicate, subject if is_bare else f"the {subject}")
    if words[-1] in PREPOSITIONS or words[-1] == "free":
        return None
    return Clause(_having(words, is_true))


def _predicate(words: Sequence[str], is_true: bool) -> str | None:
    first, rest, negation = words[0], " ".join(words[1:]), "" if is_true else "not "
    if first == "is" and rest:
        is_a_noun = not _is_adjective_phrase(words[1:]) and _is_countable(words[-1])
        return f"is {negation}{article(rest)} {rest}" if is_a_noun else f"is {negation}{rest}"
    if first in INTRANSITIVE_PARTICIPLES and not rest:
        return f"has {negation}{first}"
    if first == "has" and rest:
        return f"has {negation}{rest}" if is_participle(words[1]) else _having(words[1:], is_true)
    if first == "can" and rest:
        return f"{'can' if is_true else 'cannot'} {rest}"
    if _is_adjective_phrase(words) or words[-1] in _COMPOUND_ENDINGS or (first == "non" and rest):
        return f"is {negation}{' '.join(words)}"
    verb = lemmas(first).get("VERB")
    if verb and rest and first == verb_form(verb, "VBZ") and not _is_adjective_phrase(words[1:]):
        rest = (
            f"{article(rest)} {rest}" if words[1] not in PREPOSITIONS and _is_countable(words[-1]) else rest
        )
        return f"{first} {rest}" if is_true else f"does not {verb} {rest}"
    return None


def _is_adjective_phrase(words: Sequence[str]) -> bool:
    """Tells whether the words can follow "it is": "valid", "in stock", "available on steam"."""
    if words[0] in PREPOSITIONS:
        return len(words) > 1
    if len(words) == 1:
        return is_adjective(words[0]) or words[0] in _POSTPOSITIVES
    takes_a_particle = words[1] in PREPOSITIONS or (len(words) == 2 and "ADV" in lemmas(words[1]))
    return is_adjective(words[0]) and takes_a_particle


def _having(words: Sequence[str], is_true: bool) -> str:
    thing = " ".join(words)
    if not is_true:
        return f"has no {thing}"
    return f"has {article(thing)} {thing}" if _is_countable(words[-1]) else f"has {thing}"


def _is_countable(noun: str) -> bool:
    """A word that the dictionary lacks is judged by its last part, as "redeye" is."""
    if not is_known(noun):
        noun = wordninja.split(noun)[-1] if noun.isascii() and noun.isalpha() and len(noun) > 4 else ""
        return len(noun) > 2 and is_known(noun) and not is_adjective(noun) and _is_countable(noun)
    is_mass = noun in _MASS_NOUNS or noun.endswith(("ing", "ance"))
    return lemmas(noun).get("NOUN") == noun and has_plural(noun) and not (is_mass or is_adjective(noun))


def _is_base_verb(word: str) -> bool:
    return lemmas(word).get("VERB") == word
