"""The English words that depend on a value: singular or plural, "a" or "an", and "on" before a date.

Templates keep the plural, whatever the value of the row that they came from.
"""

import re

from everlearn.generation.lang.en.lexicon import (
    FUNCTION_WORDS,
    inflector,
    is_adjective,
    is_plural,
    lemmas,
    plural,
    singular,
    verb_form,
    word_set,
)
from everlearn.generation.shapes import PLACEHOLDER, Part
from everlearn.generation.surface import is_currency_sign

_BEFORE_A_VERB = word_set("i you we they to will would can could shall should please only also still")
_MARKS = ".,;:!?)"
_ARTICLE = re.compile(r"\b(an?|An?) $")
_THERE = re.compile(r"\b([Tt]here)(?: (is|are|was|were)|('s))((?: \w+ly| only| just)? )$")
_PLURAL_SUBJECT = re.compile(r"\b([Tt]he|[Ii]ts) ((?:[a-z]+ ){1,3}?)are $")
_WHOLE_NUMBER = re.compile(r"0|[1-9]\d*")
_CLAUSE_END = re.compile(r"$|[.;!?]|(?:,| and| or) (?!\ue000)")
_PLURAL_VERBS = {"is": "are", "was": "were"}
_SINGULAR_VERBS = {"are": "is", "were": "was"}
_ABOUT_A_DATE = re.compile("date|day|time|check|when")
_QUANTITIES = ("amount", "total", "sum", "quantity", "balance", "date", "time")
_MAX_OVERLAP = 4  # words
_CURRENCIES = {"$": "dollars?|bucks", "£": "pounds?", "€": "euros?"}
_FIRST_SOUND = re.compile(r"\d[\d,]*|[A-Z]?[^\W\dA-Z]+|[A-Z]+(?![a-z])|[A-Z]")
# Capitals that can't be said as a word, unlike "SIM", and letters with no vowel, such as "mp".
_SPELLED_OUT = re.compile(r"(?![^AEIOU][AEIOU][^JQV]$)[A-Z]{1,3}|(?!St$|Mt$)[^aeiouyAEIOUY]+|X[^aeiouy].*")


def is_one(value: str) -> bool:
    return value.lower() in ("1", "one")


def listed(phrases: list[str], conjunction: str) -> str:
    *others, last = phrases
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def article(phrase: str) -> str:
    """Chooses "a" or "an". The library is given the first sound alone: it misreads "OneDrive" and "18"."""
    found = _FIRST_SOUND.search(phrase)
    sound = found[0] if found else "x-"
    if sound[0].isdigit():
        sound = inflector().number_to_words(sound[:30])
    elif _SPELLED_OUT.fullmatch(sound):
        sound = sound[0].upper()
    return str(inflector().a(sound)).partition(" ")[0]


def generalized(before: str, value: str, after: str) -> tuple[str, str]:
    """Gives the text around the number 1 as it would be around 2."""
    if not is_one(value) or not _counts(before):
        return before, after
    run = _phrase(after)
    nouns = [at for at, word in enumerate(run) if _is_noun(word) and not is_plural(word)]
    if not nouns:
        return before, after
    return _there(before, False), _reworded(before, after, nouns[-1], plural(run[nouns[-1]]), False)


def fitted(before: str, value: str, after: str, part: Part) -> tuple[str, str]:
    """Makes the words around a value agree with it."""
    after = _without_doubled_unit(value, _without_overlap(value, after))
    if value[:1].islower() and " " not in value and not any(map(str.isdigit, value)):
        before = _before_a_state(before, part.slot)
    before = _before_a_count(before, value, after, part.slot)
    if is_one(value):
        before, after = _in_singular(before, after)
        after = _after_one_match(after) if part.is_count else after
    if _ABOUT_A_DATE.search(part.slot):
        before = _before_a_date(before, value)
    if re.match(r"s\b", after) and plural(value) != value + "s":  # "[type]s", where the value can't take it
        after = ("es" if plural(value) == value + "es" else "") + after[1:]
    return with_article(before, value, after), after


def _counts(before: str) -> bool:
    """Neither "a 1 star hotel" nor "platform 1" counts what follows it, but "you want 1" does."""
    if before and is_currency_sign(before[-1]):  # "a £1 booking fee"
        return False
    *_, earlier, last = ["", "", *before.lower().split()]
    is_a_verb = "VERB" in lemmas(last) and (earlier in _BEFORE_A_VERB or earlier.endswith(("'ll", "'d")))
    is_a_label = lemmas(last).get("NOUN") == last and last not in FUNCTION_WORDS and not is_a_verb
    return not is_a_label and last not in ("a", "an", "the", "no.")


def _is_noun(word: str) -> bool:
    return word.islower() and "NOUN" in lemmas(word) and not is_adjective(word) and not word.endswith("ing")


def _in_singular(before: str, after: str) -> tuple[str, str]:
    if not _counts(before):
        return before, after
    run = _phrase(after)
    at = next((at for at, word in enumerate(run) if word.islower() and is_plural(word)), None)
    if at is not None:
        after = _reworded(before, after, at, singular(run[at]), True)
    return _there(before, True), after


def _after_one_match(after: str) -> str:
    """One hotel was found, so it is not "one of them"."""
    after = re.sub(
        r"(what|when|whether) they (\w+)", lambda said: f"{said[1]} it {_agreeing(said[2], True)}", after
    )
    after = re.sub(r"^[^.!?]*? that [^.!?]*", lambda found: _relative_in_singular(found[0]), after)
    after = re.sub(
        r"\b(?:One of (?:them|these|those)|One(?: option| of the \w+)?|The first(?: one)?) is\b",
        "It is",
        after,
    )
    return re.sub(r"^([^.!?]*?),? (?:one of (?:them|which) is|including|such as)\b", r"\1:", after)


def _relative_in_singular(phrase: str) -> str:
    noun, _, clause = phrase.partition(" that ")
    clause = re.sub(r"(^|, | and )([a-z]+)(?= )", lambda verb: verb[1] + _agreeing(verb[2], True), clause)
    return f"{noun} that {clause}"


def in_plural(predicate: str) -> str:
    """Makes "allow dogs" of "allows dogs", and "are laptops" of "is a laptop"."""
    verb, _, rest = predicate.partition(" ")
    noun = re.fullmatch(r"(not )?an? (.* )?([a-z]+)", rest) if verb == "is" else None
    if noun:
        rest = f"{noun[1] or ''}{noun[2] or ''}{plural(noun[3])}"
    return f"{_agreeing(verb.replace('doesn', 'don').replace('isn', 'aren'), False)} {rest}"


def with_article(before: str, value: str, after: str) -> str:
    """Chooses "a" or "an" by the value's sound, and puts no article before one that brings its own."""
    if not before.endswith(("a ", "A ", "an ", "An ", "the ", "The ")):
        return before
    run = _phrase(after)
    if value.isdecimal() and len(run) == 1 and is_plural(run[0]):  # "a 2 rooms"
        return _ARTICLE.sub("", before)
    if not run and value.islower() and is_plural(value.rpartition(" ")[2]):  # "is a colleges"
        return re.sub(r"(?<=is )an? $|(?<='s )an? $", "one of the ", before)
    if re.match(r"(?:the|an?) ", value, re.IGNORECASE):
        return re.sub(r"\b(?:[Tt]he|[Aa]n?) $", "", before)
    return _ARTICLE.sub(lambda found: found[1][0] + article(value)[1:] + " ", before)


def _before_a_date(before: str, value: str) -> str:
    """It is "on Friday", "on the 5th of May", and plain "tomorrow"."""
    relative = (
        r"(?:later )?(?:today|tomorrow|tonight|yesterday)\b|(?:this|next|last) \w+day|(?:the )?day after"
    )
    if re.match(relative, value, re.IGNORECASE):
        before = re.sub(r"(?<=\S)(?: on| at)?(?: the)? $", " ", before)
    needs_the = re.match(r"day after|\d\d?(?:st|nd|rd|th)(?: of |$)", value)
    if needs_the and re.search(r"\b(?:on|in|out|for|is|until|till|from|to|by|be) $", before):
        return before + "the "
    return before


def _before_a_count(before: str, value: str, after: str, slot: str) -> str:
    """It is "the number of tickets is 2" for the slot `tickets`, but "the tickets are 20 pounds"."""
    subject = _PLURAL_SUBJECT.search(before) if _WHOLE_NUMBER.fullmatch(value) else None
    if subject and slot.endswith(subject[2].split()[-1]) and _CLAUSE_END.match(after):
        return _PLURAL_SUBJECT.sub(r"\1 number of \2is ", before)
    return before


def _before_a_state(before: str, slot: str) -> str:
    """It is "the refund due is £5", but "the card frozen status is unknown"."""
    words = slot.split("_")
    is_a_state = len(words) > 1 and is_adjective(words[-1]) and words[-2] not in _QUANTITIES
    if is_a_state and before.lower().endswith(f"the {' '.join(words)} is "):
        return before.removesuffix("is ") + "status is "
    return before


def _without_overlap(value: str, after: str) -> str:
    """One row writes "[price] entrance fee" for "free", and the next value is "no entrance fee"."""
    said = value.split()
    for start in range(max(len(said) - _MAX_OVERLAP, 0), len(said) - 1):
        if found := re.match(rf" {re.escape(' '.join(said[start:]))}(?!\w)", after, re.IGNORECASE):
            return after[found.end() :]
    return after


def _without_doubled_unit(value: str, after: str) -> str:
    """One row writes "[price] dollars" for 40, and the next value is "$40" or "40 dollars"."""
    units = []
    last = value.rpartition(" ")[2].lower()
    if " " in value and last.isalpha() and (value[0].isdigit() or _is_noun(last)):
        units.append(f"{re.escape(singular(last))}s?")
    if any(map(is_currency_sign, value)):
        units += _CURRENCIES.values()
    if value.endswith("%"):
        units.append("percent")
    return re.sub(rf"^ ?(?:{'|'.join(units)})(?!\w)", "", after, flags=re.IGNORECASE) if units else after


def _phrase(after: str) -> list[str]:
    """Gives the words that a number counts: up to the first function word or mark."""
    phrase: list[str] = []
    for word in after.split(" ")[1:5] if after.startswith(" ") else ():
        bare = word.rstrip(_MARKS)
        if not bare or (bare in FUNCTION_WORDS and bare != "such"):
            break
        if PLACEHOLDER.fullmatch(bare) and phrase and _is_noun(phrase[-1]):
            break
        phrase.append(bare)
        if bare != word:
            break
    return phrase


def _agreeing(verb: str, is_singular: bool) -> str:
    """Gives a verb in the present tense the other number. Any other word stays as it is."""
    irregular = _SINGULAR_VERBS if is_singular else _PLURAL_VERBS
    base = lemmas(verb).get("VERB")
    if verb in irregular or base in (None, "be") or verb in FUNCTION_WORDS - {"has", "have", "do", "does"}:
        return irregular.get(verb, verb)
    assert base
    if is_singular:
        return verb_form(base, "VBZ") if verb == base and not is_adjective(verb) else verb
    return base if verb == verb_form(base, "VBZ") else verb


def _reworded(before: str, after: str, at: int, noun: str, is_singular: bool) -> str:
    """Changes the phrase's noun, and the verb that follows it at once or after "that"."""
    spaced = after.split(" ")
    marks = spaced[at + 1][len(spaced[at + 1].rstrip(_MARKS)) :]
    spaced[at + 1] = noun + marks
    is_relative = spaced[at + 2 : at + 3] in (["that"], ["which"], ["who"])
    verb_at = at + 3 if is_relative else at + 2
    # In "the price for 1 night is" and "I found 1 room near", the noun is no subject.
    is_subject = is_relative or re.search(r"(?:^|[.!?,] |\b(?:[Oo]nly|and|but) )$", before)
    if is_subject and not marks and verb_at < len(spaced):
        verb = spaced[verb_at].rstrip(_MARKS)
        spaced[verb_at] = _agreeing(verb, is_singular) + spaced[verb_at][len(verb) :]
    return " ".join(spaced)


def _there(before: str, is_singular: bool) -> str:
    return _THERE.sub(
        lambda found: f"{found[1]} {_agreeing(found[2] or 'is', is_singular)}{found[4]}", before
    )
