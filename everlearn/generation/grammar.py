"""The English words that depend on a value: singular or plural, and "a" or "an".

Templates keep the plural, whatever the value of the row that they came from.
"""

import re
from functools import lru_cache

from everlearn.generation.english import COUNTABLE, FUNCTION_WORDS, englishness, word_set
from everlearn.generation.shapes import PLACEHOLDER

_IRREGULAR = {
    "person": "people",
    "child": "children",
    "bus": "buses",
    "movie": "movies",
    "cookie": "cookies",
    "series": "series",
    "man": "men",
    "woman": "women",
}
_IRREGULAR_SINGULARS = {plural: singular for singular, plural in _IRREGULAR.items()}
_NEVER_COUNTED = word_set("am pm mph percent gb kg km cm o available left total more today tomorrow tonight")
_NUMBERED = re.compile(  # "platform 1" counts nothing
    r"\b(?:platform|gate|bus|room|number|no\.|terminal|floor|line|route|level|table|seat|flight|"
    r"train|track|step|page|zone) $",
    re.IGNORECASE,
)
_VERBS = {"is": "are", "was": "were", "has": "have", "does": "do"} | {
    f"{verb}{'es' if verb.endswith('h') else 's'}": verb
    for verb in word_set("allow come cost depart fit leave match meet offer seem serve suit work")
}
_SINGULAR_VERBS = {plural: singular for singular, plural in _VERBS.items()}
_MARKS = ".,;:!?)"
_ARTICLE = re.compile(r"\b(an?|An?) $")
_ENDS_OF_ARTICLES = ("a ", "A ", "an ", "An ", "the ", "The ")
_VOWEL_SOUND = re.compile(
    r"(?i:hour|honest|hono|heir|(?!uni(?![mn])|us[eu]|ut[io]|ur[aeio]|uk|eu|ew|one\b|once)[aeiouáàâäéèêíóöü])"
    r"|8|1[18](?:,?\d{3})*(?!\d)"
)
_SPELLED_OUT = re.compile(
    r"[A-Z]{1,3}(?![A-Za-z])|[A-Za-z](?![A-Za-z'’])|(?!St\b|Mt\b)[^aeiouyAEIOUY\W\d]{2,}\b"
)
_THERE = re.compile(r"\b([Tt]here)(?: (is|are|was|were)|('s))((?: \w+ly| only| just)? )$")
_englishness = lru_cache(4096)(englishness)  # asked of a template for each value of each request


def is_one(value: str) -> bool:
    return value.lower() in ("1", "one")


def takes_english_grammar(template: str, after: str) -> bool:
    vote = _englishness(template)
    return vote > 0 or (vote == 0 and not COUNTABLE.isdisjoint(map(singular, _phrase(after))))


def in_plural(before: str, after: str, was_one: bool) -> tuple[str, str]:
    """The text around a number, as it would be around 2."""
    if re.search(r"\b(?:an?|the) $", before, re.IGNORECASE) or _NUMBERED.search(before):  # "a 1 star hotel"
        return before, after
    run = _phrase(after)
    nouns = [at for at, word in enumerate(run) if word in COUNTABLE or singular(word) in COUNTABLE]
    if not was_one and nouns != [0]:  # only a slip such as "2 bedroom," is mended
        return before, after
    if not nouns and 0 < len(run) < 3 and run[-1].isalpha() and run[-1].islower() and _is_noun_like(run[-1]):
        nouns = [len(run) - 1]
    if nouns and (nouns[-1] == len(run) - 1 or not _is_noun_like(run[nouns[-1] + 1])):
        after = _reworded(before, after, nouns[-1], plural(run[nouns[-1]]), _VERBS)
        before = _there(before, _VERBS)
    return before, after


def in_singular(before: str, after: str) -> tuple[str, str]:
    if _NUMBERED.search(before) or _ARTICLE.search(before):
        return before, after
    run = _phrase(after)
    plurals = [
        at
        for at, word in enumerate(run)
        if singular(word) != word and (not at or word not in _VERBS or word == "matches")
    ]
    if plurals and (singular(run[plurals[-1]]) in COUNTABLE or run[plurals[-1]] not in _VERBS):
        after = _reworded(before, after, plurals[-1], singular(run[plurals[-1]]), _SINGULAR_VERBS)
    return _there(before, _SINGULAR_VERBS), after


def after_one_match(after: str) -> str:
    """One hotel was found, so it is not "one of them"."""
    after = re.sub(
        r"\b(?:One of (?:them|these|those)|One(?: option| of the \w+)?|The first(?: one)?) is\b",
        "It is",
        after,
    )
    return re.sub(r"^([^.!?]*?),? (?:one of (?:them|which) is|including|such as)\b", r"\1:", after)


def with_article(before: str, value: str, after: str) -> str:
    """ "A" or "an" by the value's sound, and no article before one that brings its own."""
    if not before.endswith(_ENDS_OF_ARTICLES):
        return before
    run = _phrase(after)
    if value.isdecimal() and len(run) == 1 and run[0] != singular(run[0]) in COUNTABLE:  # "a 2 rooms"
        return _ARTICLE.sub("", before)
    if re.match(r"(?:the|an?) ", value, re.IGNORECASE):
        return (
            re.sub(r"\b(?:[Tt]he|[Aa]n?) $", "", before)
            if before.strip().count(" ") or value[0].isupper()
            else before
        )
    if _SPELLED_OUT.match(value):
        vowel = value[0].upper() in "AEFHILMNORSX"
    else:
        vowel = bool(_VOWEL_SOUND.match(value))
    return _ARTICLE.sub(lambda article: article[1][0] + ("n " if vowel else " "), before)


def before_a_date(before: str, value: str) -> str:
    """It is "on Friday", "on the 5th of May", and plain "tomorrow"."""
    if re.match(
        r"(?:later )?(?:today|tomorrow|tonight|yesterday)\b|(?:this|next|last) \w+day|(?:the )?day after",
        value,
        re.I,
    ):
        before = re.sub(r"(?<=\S)(?: on| at)?(?: the)? $", " ", before)
    if re.match(r"day after|\d\d?(?:st|nd|rd|th)(?: of |$)", value) and re.search(
        r"\b(?:on|in|out|for|is|until|till|from|to|by|be) $", before
    ):
        return before + "the "
    return before


def listed(phrases: list[str], conjunction: str) -> str:
    *others, last = phrases
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def plural(noun: str) -> str:
    if noun in _IRREGULAR or singular(noun) != noun:
        return _IRREGULAR.get(noun, noun)
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def singular(noun: str) -> str:
    if noun in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[noun]
    if not noun.endswith("s") or noun.endswith(("ss", "us", "is")) or len(noun) < 4:
        return noun
    return (
        re.sub(r"(?<=\w\w)ies$", "y", noun)
        if noun.endswith("ies")
        else re.sub(r"(?:(?<=ss|ch|sh)|(?<=x))es$|s$", "", noun)
    )


def _phrase(after: str) -> list[str]:
    """The words that a number counts: up to the first function word or mark."""
    phrase: list[str] = []
    for word in after.split(" ")[1:5] if after.startswith(" ") else ():
        bare = word.rstrip(_MARKS)
        if not bare or (bare in FUNCTION_WORDS and bare not in ("other", "such", "more")):
            break
        if (
            PLACEHOLDER.fullmatch(bare)
            and phrase
            and (phrase[-1] in COUNTABLE or singular(phrase[-1]) != phrase[-1])
        ):
            break
        phrase.append(bare)
        if bare != word:
            break
    return phrase


def _is_noun_like(word: str) -> bool:
    return not (
        word in _NEVER_COUNTED
        or word in _VERBS
        or word.endswith(("ing", "ed", "able", "ly"))
        or word == "near"
    )


def _reworded(before: str, after: str, at: int, noun: str, verbs: dict[str, str]) -> str:
    """Changes the phrase's noun, and the verb that follows it at once or after "that"."""
    spaced = after.split(" ")
    bare = spaced[at + 1].rstrip(_MARKS)
    spaced[at + 1] = noun + spaced[at + 1][len(bare) :]
    verb_at = at + 2 + (spaced[at + 2 : at + 3] in (["that"], ["which"], ["who"]))
    verb = "".join(spaced[verb_at : verb_at + 1]).rstrip(_MARKS)
    is_anothers = verb_at == at + 2 and re.search(
        r"\b(?:for|of|with|in) $", before
    )  # "the price for 1 night is"
    if spaced[at + 1] == noun and verb in verbs and not is_anothers:
        spaced[verb_at] = verbs[verb] + spaced[verb_at][len(verb) :]
    return " ".join(spaced)


def _there(before: str, verbs: dict[str, str]) -> str:
    def agreeing(match: re.Match[str]) -> str:
        verb = match[2] or "is"
        return f"{match[1]} {verbs.get(verb, verb)}{match[4]}"

    return _THERE.sub(agreeing, before)
