"""English words: the closed classes, and what the dictionaries say of the others."""

import threading
from functools import cache
from typing import Any

import lemminflect

from everlearn.core.stemming import english_stem
from everlearn.generation.caching import MIB, memoized


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREPOSITIONS = word_set("""
    about after against along around as at before between by during for from in into near of off on onto out
    over per since through to under until up upon via with within without
""")
CONJUNCTIONS = word_set("and but or so however though although while whereas yet because then also otherwise")
NEGATIONS = word_set("no not none never without neither nor non nothing lack lacks lacking")
DENIALS = word_set("not never")  # the negations that go with a verb, and with no noun
QUESTION_WORDS = word_set("what when where which who whom whose why how")
# Words that state no fact of their own.
FUNCTION_WORDS = (
    (PREPOSITIONS - {"near", "without"})
    | CONJUNCTIONS
    | QUESTION_WORDS
    | word_set("""
    a am an another any anything are be been being both can could did do does doing each either else every
    had has have having he her here him his i if is it its just let may me might must my now one ones our
    please shall she should some something such than that the their them there these they this those too us
    very was we were whether will would you your yours yourself
""")
)
INTRANSITIVE_PARTICIPLES = word_set("arrived departed ended expired failed lapsed landed started succeeded")
NUMERALS = word_set("""
    zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand
    million dozen half monday tuesday wednesday thursday friday saturday sunday january february march
    april june july august september october november december tomorrow yesterday noon midnight
""")

_looking_up = threading.Lock()  # lemminflect loads its tables on first use, with no lock of its own


@memoized(3 * MIB)
def stem(word: str) -> str:
    return english_stem(word)


@memoized(4 * MIB)
def lemmas(word: str) -> dict[str, str]:
    """Gives a word's base form for each part of speech that it can be, such as `NOUN`."""
    with _looking_up:
        return {part: forms[0] for part, forms in lemminflect.getAllLemmas(word).items()}


@memoized(MIB)
def verb_form(verb: str, tag: str) -> str:
    """Inflects a verb's base form by a Penn Treebank tag, such as `VBZ`."""
    with _looking_up:
        forms = lemminflect.getAllInflections(verb, "VERB")
    return str((forms.get(tag) or forms.get("VBD" if tag == "VBN" else tag) or [verb])[0])


def is_known(word: str) -> bool:
    return word in FUNCTION_WORDS or word in NEGATIONS or word in NUMERALS or bool(lemmas(word))


def is_participle(word: str) -> bool:
    verb = lemmas(word).get("VERB", word)
    return verb != word and (word.endswith("ed") or verb_form(verb, "VBN") == word)


def is_adjective(word: str) -> bool:
    """Tells whether a word can follow "it is". Many nouns are listed as adjectives too, as "stock" is."""
    parts = lemmas(word)
    if is_participle(word) or (not parts and len(word) > 6 and word.endswith("ed")):
        return True
    if word.endswith(("able", "ible", "less", "ive")):
        return "ADJ" in parts or not parts
    return "ADJ" in parts and ("NOUN" not in parts or "ADV" in parts)


@memoized(MIB)
def has_plural(noun: str) -> bool:
    """Tells whether the dictionary gives a noun another form for several, as it does not for "music"."""
    with _looking_up:
        forms = lemminflect.getAllInflections(noun, "NOUN")
    return bool(forms.get("NNS", (noun,))[0] != noun)


@memoized(MIB)
def is_gradable(word: str) -> bool:
    """Tells whether a word has a comparative, as "good" has."""
    with _looking_up:
        return "JJR" in lemminflect.getAllInflections(word, "ADJ")


def is_plural(word: str) -> bool:
    return singular(word) != word


@memoized(MIB)
def singular(noun: str) -> str:
    """Gives a plural noun's singular, and any other word as it is."""
    parts = lemmas(noun)
    is_listed_as_singular = parts.get("NOUN") == noun and noun != "people"
    if is_listed_as_singular or (parts and "NOUN" not in parts) or noun in FUNCTION_WORDS:
        return noun
    if len(noun) < 4 and not parts:  # "gps"
        return noun
    return str(inflector().singular_noun(noun) or noun)


@memoized(MIB)
def plural(noun: str) -> str:
    if not noun.strip() or is_plural(noun.rpartition(" ")[2].lower()):
        return noun
    if noun != noun.lower():  # the library would make "Xbox" a name, and "SUV" into "SUVS"
        return noun + ("es" if plural(noun.lower()) == noun.lower() + "es" else "s")
    if not noun[-1].isascii():
        return noun
    return str(inflector().plural_noun(noun)) if noun[-1].isalpha() else noun + "s"


@cache
def inflector() -> Any:
    """Imports `inflect`, which takes two seconds."""
    import inflect

    return inflect.engine()
