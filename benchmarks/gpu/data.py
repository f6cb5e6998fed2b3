"""Made-up rows of each kind, of any number and of the usual lengths."""

import random
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]

_THINGS = ["parcel", "card", "ticket", "room", "table", "invoice", "bike", "locker", "voucher", "account"]
_ACTIONS = ["cancel", "change", "find", "renew", "book", "pay for", "return", "extend"]
_OPENINGS = ["please", "can you", "I would like to", "help me", "how do I", "I need to"]
_PLACES = ["Ely", "Bath", "Leeds", "Perth", "Derry", "Truro", "Wells", "York", "Ripon", "Dover"]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_CLAUSES = {
    "city": "it is in {}",
    "day": "it starts on {}",
    "price": "it costs {}",
    "time": "it opens at {}",
    "seats": "it has {} seats",
    "rating": "it is rated {}",
    "floor": "it is on floor {}",
    "deposit": "the deposit is {}",
    "distance": "it is {} miles away",
    "reference": "the reference is {}",
    "nights": "it is for {} nights",
    "discount": "you save {}",
}


def texts(count: int, labels: range, seed: int = 0) -> list[Row]:
    """Intents with one entity each. There are 80 labels to choose from."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        thing, action = divmod(labels[number % len(labels)], len(_ACTIONS))
        start = f"{rng.choice(_OPENINGS)} {_ACTIONS[action]} {_THINGS[thing]} {rng.randrange(10_000)} in "
        place = rng.choice(_PLACES)
        rows.append(
            {
                "text": f"{start}{place} on {rng.choice(_DAYS)}",
                "label": f"{_ACTIONS[action]} {_THINGS[thing]}",
                "entities": [{"entity": "place", "start": len(start), "end": len(start) + len(place)}],
            }
        )
    return rows


def without_entities(rows: list[Row]) -> list[Row]:
    return [{"text": row["text"], "label": row["label"]} for row in rows]


def acts(count: int, items: range, seed: int = 0) -> list[Row]:
    """Acts of so many items. Those of another number of items have other shapes."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        values = {slot: _value(slot, rng) for slot in rng.sample(list(_CLAUSES), rng.choice(items))}
        *clauses, last = (_CLAUSES[slot].format(value) for slot, value in values.items())
        sentence = f"{', '.join(clauses)} and {last}." if clauses else f"{last}."
        act = "; ".join(f"{slot}={value}" for slot, value in values.items())
        rows.append({"act": f"inform({act})", "text": sentence[0].upper() + sentence[1:]})
    return rows


def _value(slot: str, rng: random.Random) -> str:
    words = {"city": _PLACES, "day": _DAYS}.get(slot)
    return rng.choice(words) if words else str(100 * list(_CLAUSES).index(slot) + rng.randrange(2, 100))


def questions(count: int, seed: int = 0) -> list[Row]:
    """Each has its own passage, of about 120 words."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        facts = list(zip(_THINGS, rng.sample(_PLACES, 10), rng.sample(range(10, 900), 10), strict=True))
        passage = " ".join(
            f"A {thing} in {place} costs £{price} if you pay on {rng.choice(_DAYS)}."
            for thing, place, price in rng.sample(facts, 10)
        )
        thing, place, price = rng.choice(facts)
        asked = {"question": f"What does a {thing} in {place} cost?", "context": passage}
        rows.append(
            asked | {"answers": {"text": [f"£{price}"], "answer_start": [passage.index(f"£{price} ")]}}
        )
    return rows


def corpus() -> Iterator[str]:
    """Yields texts that hold all the words of the rows."""
    for row in (*texts(400, range(80)), *acts(200, range(1, 5)), *questions(40)):
        yield " ".join(value for value in row.values() if isinstance(value, str))
