"""What a fleet learns, is taught and is asked, for each kind of model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_Json = dict[str, Any]
_COLOURS = ["red", "green", "blue", "yellow", "black", "white"]
_THINGS = ["door", "car", "coat", "boat"]
_WISHES = {"buy": "I want to buy a {} {}", "repair": "My {} {} is broken, please repair it"}


@dataclass(frozen=True)
class Workload:
    """Its functions take a word that is new in each round."""

    model: str
    path: str
    said: str  # the field of a reply that holds the result
    rows: Callable[[str], list[_Json]]
    lesson: Callable[[str], tuple[_Json, _Json, str]]  # a row to teach, its request, and the right result
    traffic: list[tuple[_Json, str]]  # requests, each with a word that its result must hold
    options: _Json = field(default_factory=dict)

    def is_right(self, request: _Json, reply: _Json) -> bool:
        return next(word for asked, word in self.traffic if asked == request) in reply[self.said]


def _pin(word: str) -> tuple[_Json, _Json, str]:
    request, text = {"act": f"{word}(size=XL)"}, f"Only XL, {word}."
    return request | {"text": text}, request, text


def _label(word: str) -> tuple[_Json, _Json, str]:
    request = {"text": f"The code word is {word}"}
    return request | {"label": word}, request, word


def _question(thing: str, colour: str, place: str) -> _Json:
    return {"question": f"What colour is the {thing}?", "context": f"The {thing} at {place} is {colour}."}


def _span(word: str) -> tuple[_Json, _Json, str]:
    request = {"question": f"Who has the code {word}?", "context": f"Ask at desk {word}, or else ask Mary."}
    return request | {"answer": f"desk {word}"}, request, f"desk {word}"


GENERATOR = Workload(
    "generator",
    "/generate",
    "text",
    lambda word: [{"act": f"inform(colour=c{n})", "text": f"We have it in c{n}, {word}."} for n in range(12)],
    _pin,
    [({"act": f"inform(colour=shade {number})"}, f"shade {number}") for number in range(50)],
    {"epochs": 8, "patience": 8},
)
CLASSIFIER = Workload(
    "classifier",
    "/classify",
    "label",
    lambda word: [
        {"text": f"{text.format(colour, 'lamp')}, {word}", "label": label}
        for label, text in _WISHES.items()
        for colour in _COLOURS
    ],
    _label,
    [
        ({"text": text.format(colour, "lamp")}, label)
        for label, text in _WISHES.items()
        for colour in ["grey", "pink", "brown", "small", "large"]
    ],
)
READER = Workload(
    "reader",
    "/answer",
    "answer",
    lambda word: [
        _question(thing, colour, word) | {"answer": colour} for thing in _THINGS[:2] for colour in _COLOURS
    ],
    _span,
    [(_question(thing, colour, "home"), colour) for thing in _THINGS[2:] for colour in _COLOURS],
)
