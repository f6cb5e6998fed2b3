"""Rows, templates and a phrasebook from a few lines of text."""

import re

from everlearn.acts import parse_act, with_domain
from everlearn.core.settings import Limits
from everlearn.generation.shapes import shape_of
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.templates import tidied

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


def rows_of(lines, domain="inns"):
    pairs = (line.split(" | ") for line in lines.strip().splitlines())
    return [tidied(act_of(act.strip(), domain), text, domain) for act, text in pairs]


def template(text, of_shape):
    """With the shape's placeholders in place of `[slot]`."""
    placeholders = {part.slot: part.placeholder for part in of_shape}
    return re.sub(r"\[(\w+)\]", lambda slot: placeholders.get(slot[1], f"\ue000{slot[1]}\ue001"), text)


def phrasebook(lines=INNS):
    return TemplateIndex(rows_of(lines))
