"""Links the words of a sentence to the names of slots: "leaving" speaks of `departure_date`."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from everlearn.generation.english import COUNTABLE, FUNCTION_WORDS, HARMLESS, stems
from everlearn.generation.words import is_word, stem, words

_SYNONYMS = {
    "date": "date day when",
    "time": "time when hour",
    "place": "place where location located city town area address station neighborhood "
    "neighbourhood street part origin destination",
    "count": "count number many",
    "price": "price cost fare fee charge rent amount much budget rate pay",
    "kind": "kind type category genre sort cuisine style class",
    "name": "name called named title which what who whom",
    "depart": "depart departure leave leaving origin start outbound onward source",
    "arrive": "arrive arrival destination heading headed going land",
    "return": "return inbound back",
    "people": "people person passenger traveler traveller adult guest rider party group seat ticket",
    "recipient": "recipient receiver payee who whom",
    "stay": "day night long stay",
    "bed": "bed bedroom",
    "bath": "bath bathroom",
    "stop": "stop layover transfer connection",
    "phone": "phone telephone contact",
    "rating": "rating rated star",
    "food": "food cuisine",
    "film": "film movie",
    "song": "song track",
    "internet": "internet wifi",
    "child": "child children kid",
    "pet": "pet dog animal",
    "alcohol": "alcohol alcoholic liquor",
    "book": "book reserve reservation buy purchase schedule rent",
    "play": "play watch listen hear",
}
DIRECTIONS = frozenset({"return", "checkout", "dropoff"})  # never implied, as setting out is
KINDS = ("date", "time", "place", "count", "price")  # what a question must ask for, if the slot is one
# Parts of a name that many slots share, and so tell none apart.
_LIGHT = stems("accept allow available good offer permit serve service support welcome range")
_SHORT_PARTS = ("at", "by", "for", "has", "is", "of")
_SUFFIXES = ("able", "back", "less", "ship", "ways")
_IN_NAMES = {"from": "depart", "to": "arrive"}

_SENSES: dict[str, set[str]] = defaultdict(set)
for _sense, _synonyms in _SYNONYMS.items():
    for _stem in stems(_synonyms):
        _SENSES[_stem].add(_sense)
_KNOWN = {*_SENSES, *HARMLESS, *_LIGHT, *map(stem, COUNTABLE)}


@lru_cache(maxsize=50_000)
def senses(word: str) -> frozenset[str]:
    return frozenset(_SENSES.get(stem(word), ())) | {stem(word)}


def name_senses(name_words: list[str]) -> list[frozenset[str]]:
    """For each telling word of a name, what it may be said as."""
    telling = [
        frozenset([_IN_NAMES[word]]) if word in _IN_NAMES else senses(word)
        for word in name_words
        if word in _IN_NAMES
        or word == "where"
        or not (word in FUNCTION_WORDS or stem(word) in _LIGHT or word == "non")
    ]
    if name_words[-1:] in (["at"], ["by"]):  # `leave_at`
        telling.append(frozenset(["time"]))
    if name_words == ["departure"]:
        telling = [telling[0] | {"place"}]
    return telling or [senses(word) for word in name_words]


def split_name(name: str, is_known: Callable[[str], bool]) -> list[str]:
    """`kids_allowed` and `kidsallowed` are two words each."""
    return [
        part for word in filter(is_word, words(name.replace("_", " "))) for part in unglued(word, is_known)
    ]


def unglued(word: str, is_known: Callable[[str], bool] = lambda _: False) -> list[str]:
    """The fewest known words that spell it, unless it is a word of English itself."""

    def known(part: str) -> bool:
        return part in _SHORT_PARTS or (len(part) > 2 and (stem(part) in _KNOWN or is_known(part)))

    if stem(word) in _KNOWN or len(word) > 40 or word in DIRECTIONS or word == "checkin":
        return [word]
    best: dict[int, list[str]] = {0: []}
    for end in range(2, len(word) + 1):
        ways = [
            [*before, word[start:end]]
            for start, before in best.items()
            if end - start < len(word) and known(word[start:end])
        ]
        if ways:
            best[end] = min(ways, key=len)
    parts = best.get(len(word), [])
    return parts if any(len(part) > 3 for part in parts) and parts[-1] not in _SUFFIXES else [word]
