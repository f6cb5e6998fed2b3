"""Rows, templates and a realizer from a few lines of text."""

import json
import re
from pathlib import Path

from everlearn.acts import parse_act, with_domain
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.realizer import Networks, Query, Realizer
from everlearn.generation.shapes import shape_of

INNS = """
inform(name=Alder Inn; area=north) | Alder Inn is in the north.
inform(name=Birch Lodge; area=harbour) | Birch Lodge is in the harbour.
inform(name=Birch Lodge; price=£80) | Birch Lodge costs £80 a night.
inform(price=£95) | It costs £95 a night.
inform(name=Cedar House; parking=yes) | Cedar House has parking.
inform(parking=no) | No, there is no parking.
inform(has_wifi=yes) | Yes, it has wifi.
inform(has_wifi=no; phone=555 0100) | It has no wifi. The phone number is 555 0100.
inform(beds=2; baths=3) | It has 2 beds and 3 baths.
inform(beds=4; baths=2) | It has 4 beds and 2 baths.
inform(origin=York; destination=Hull) | It goes from York to Hull.
inform(origin=Bath; destination=Ely) | It goes from Bath to Ely.
offer(name=Alder Inn; name=Elm Court) | How about Alder Inn or Elm Court?
offer(name=Elm Court; rating=4) | Elm Court is a hotel with a 4 star rating.
offer(name=Alder Inn; pool_size=25 m) | Alder Inn is a hotel with a 25 m pool.
inform_count(count=3) | There are 3 hotels.
request(arrival_date) | When will you arrive?
request(number_of_rooms) | How many rooms do you need?
request(return_date) | When will you be back?
confirm(rooms=2) | You want 2 rooms. Is that right?
notify_success() | Your room is booked.
notify_failure() | Sorry, I could not book it.
"""


def act_of(written, domain="inns"):
    return with_domain(parse_act(written, Limits()), domain)


def shape(written, domain="inns"):
    return shape_of(act_of(written, domain))


def examples_of(lines, domain="inns"):
    pairs = (line.split(" | ") for line in lines.strip().splitlines())
    return [(domain, GenerationExample(act_of(act.strip(), domain), text)) for act, text in pairs]


def cases(name):
    lines = (Path(__file__).parent / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def rows_of(lines, domain="inns"):
    examples = examples_of(lines, domain)
    return Delexicalizer.learned(examples).rows(examples)


def template(text, of_shape):
    """With the shape's placeholders in place of `[slot]`."""
    placeholders = {part.slot: part.placeholder for part in of_shape}
    return re.sub(r"\[(\w+)\]", lambda slot: placeholders.get(slot[1], f"\ue000{slot[1]}\ue001"), text)


class Scripted:
    """A network that says what a test tells it to."""

    def __init__(self, *sentences):
        self.sentences = sentences

    def propose(self, shapes, is_wide=False, check=None):
        return [[template(sentence, one) for sentence in self.sentences] for one in shapes]


def realizer_of(examples, *proposals, entailment=None):
    expressed = Delexicalizer.learned(examples).expressed.slots
    return Realizer(Networks(Scripted(*proposals), entailment, expressed), examples)


def replies(written, *proposals, lines=INNS, domain="inns", entailment=None, **query):
    """Every wording of the act, with its source."""
    examples = examples_of(lines) if isinstance(lines, str) else lines
    realizer = realizer_of(examples, *proposals, entailment=entailment)
    [found] = realizer.realize([Query(act_of(written, domain), n=16, **query)])
    return [(text, choice.source) for text, choice in found.wordings.items()]
