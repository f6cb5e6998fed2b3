"""Nothing is said that the act does not hold."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from everlearn.generation.checker.draft import Draft
from everlearn.generation.english import (
    CLAIMS,
    COUNTABLE,
    FUNCTION_WORDS,
    NUMBERS_AND_DATES,
    states_nothing,
    word_set,
)
from everlearn.generation.intents import Role
from everlearn.generation.shapes import PLACEHOLDER
from everlearn.generation.words import is_placeholder, is_word

_CAPITALIZED = re.compile(r"\b[A-Z][^\W\d]*")
_ALWAYS_CAPITALIZED = word_set("i ok non id tv wi fi wifi fahrenheit celsius f c mph")
_HAN_AMOUNT = re.compile("[二三四五六七八九十百千万零〇两][十百千万円元块時点人泊名]|[一][十百千万円元块泊]")
_PUNCTUATION = set(".,!?:;'\"()/%&$£€#°–—…“”+")


def no_number(draft: Draft) -> str | None:
    text = PLACEHOLDER.sub(" ", draft.template)
    for name in {
        word
        for part in draft.shape
        for word in part.slot.split("_")
        if re.fullmatch(r"\d+[a-z]+|[a-z]+\d+", word)
    }:
        text = re.sub(rf"\b{name}\b", " ", text, flags=re.IGNORECASE)  # the 5G of `has_5g`
    if number := re.search(r"\d+", text) or _HAN_AMOUNT.search(text):
        return f"it states the number {number[0]}, which the act does not hold"
    for word, following in pairwise([*draft.tokens, ""] if draft.english else []):
        is_a_courtesy = word in ("today", "tonight") and (draft.is_pin or _only_asks(draft))
        is_counted = word in NUMBERS_AND_DATES or (word == "one" and following in COUNTABLE)
        if is_counted and not is_a_courtesy and not draft.is_own(word):
            return f"it says {word!r}, which the act does not hold"
    return None


def _only_asks(draft: Draft) -> bool:
    """ "How can I help you today?" names no date, unless the act is about one."""
    is_about_a_date = any(draft.glossary.names("when", part.slot) for part in draft.shape)
    return (
        draft.roles <= {Role.MORE, Role.REQUEST}
        and not is_about_a_date
        and draft.questions == draft.sentences
    )


def no_other_value(draft: Draft) -> str | None:
    for phrase in draft.glossary.values_in(draft.tokens):
        if not all(draft.is_own(word) or word in FUNCTION_WORDS for word in phrase):
            return f"it says {' '.join(phrase)!r}, which is a value in other rows and not in this act"
    return None


def no_name(draft: Draft) -> str | None:
    for sentence in draft.sentences if draft.english else ():
        for match in _CAPITALIZED.finditer(PLACEHOLDER.sub("x", sentence)):
            word = match[0].lower()
            may_open = match.start() == 0 or sentence[: match.start()].endswith(": ")
            is_ordinary = states_nothing(word) or draft.glossary.is_common_noun(word)
            if word in _ALWAYS_CAPITALIZED or (match[0].isupper() and draft.is_own(word)):
                continue
            if not (may_open and (is_ordinary or draft.is_own(word) or word.endswith(("ing", "ed")))):
                return f"it has the name {match[0]!r}, which the act does not hold"
    return None


def no_other_subject(draft: Draft) -> str | None:
    glossary = draft.glossary
    for at, word in enumerate(draft.tokens):
        if not is_word(word) or (draft.english and states_nothing(word)):
            continue
        if draft.english and word in CLAIMS and not _may_claim(word, draft):
            return f"it claims {word!r}, which the act does not hold"
        if draft.is_own(word):
            continue
        owners = glossary.owners(word) or {
            slot for slot in glossary.switches if slot and glossary.name_words(slot)[-1:] == [word]
        }
        if owners and draft.topics.isdisjoint(owners):
            return f"{word!r} speaks of {min(owners)}, which the act does not hold"
        if not (draft.english or glossary.has_seen(word)):
            return f"{word!r} is in no stored row"
        if draft.english and not (
            glossary.is_attested(word, draft.shape) or _is_the_users_verb(draft.tokens, at)
        ):
            return f"{word!r} is in too few rows to be believed"
    return None


def lone_words(draft: Draft) -> Iterator[str]:
    for at, word in enumerate(draft.tokens):
        is_harmless = states_nothing(word) or _is_the_users_verb(draft.tokens, at)
        if (
            is_word(word)
            and draft.glossary.is_lone(word)
            and not ((draft.english and is_harmless) or draft.is_own(word))
        ):
            yield word


def _may_claim(word: str, draft: Draft) -> bool:
    is_in_a_name = any(word in draft.glossary.name_words(part.slot) for part in draft.shape)
    return is_in_a_name or draft.roles == {Role.BYE} or draft.glossary.is_the_usual_word(word, draft.shape)


def _is_the_users_verb(tokens: list[str], at: int) -> bool:
    """In "would you like to stay" and "are you arriving", an unusual word states no fact."""
    before = " ".join(tokens[max(at - 3, 0) : at])
    if tokens[at].endswith("ing"):
        return before.endswith(("you", "you are", "you 're", "you be", "you will be", "you 'll be"))
    return before.endswith(
        ("like to", "want to", "wish to", "planning to", "plan to", "me to", "shall i", "should i")
    )


def no_stammer(draft: Draft) -> str | None:
    """A network that has lost its way repeats itself, or spills its prompt."""
    tokens = draft.tokens
    if not draft.english:
        return "it repeats a sentence" if len(set(draft.sentences)) < len(draft.sentences) else None
    marks = (token for token in tokens if not (token[-1].isalpha() or is_placeholder(token)))
    if any(mark not in _PUNCTUATION and mark not in draft.glossary.marks for mark in marks):
        return "it has a stray symbol"
    if any(word in ("inform", "notify", "req") and not draft.glossary.has_seen(word) for word in tokens):
        return "it names an intent"
    repeats = len(draft.shape) > len(draft.topics)
    runs = Counter(zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False))
    if any(a == b and is_word(a) for a, b in pairwise(tokens)) or (not repeats and runs.total() > len(runs)):
        return "it repeats itself"
    return None
