"""Made-up rows that keep a pretrained network able to word a slot that it has never met.

Trained on a few dozen rows alone, it loses the knack of copying, and words each new slot as an old one.
"""

import random
from collections.abc import Sequence

from everlearn.acts import Item
from everlearn.generation.english import englishness, word_set
from everlearn.generation.grammar import listed
from everlearn.generation.intents import Role, role_of
from everlearn.generation.templates import Aligned, align

_NOUNS = sorted(
    word_set("""
    account age batch brand cabin code colour deadline delivery deposit floor gate grade height language
    length level limit method owner payment period region score season section shift signal speed status
    storage subject supplier term topic value vehicle volume width zone
""")
)
_STATES = ["insured", "heated", "cancellable", "vegan", "transferable", "portable", "staffed", "direct"]
_OPENINGS = {Role.INFORM: "", Role.OFFER: "", Role.CONFIRM: "Please confirm: ", Role.REQUEST: ""}


def drills(rows: Sequence[Aligned], count: int, seed: int) -> list[Aligned]:
    """In the domains and intents of the rows, and none unless these are English."""
    kinds = sorted(
        {part[:2] for row in rows for part in row.shape if part.slot and role_of(part.intent) in _OPENINGS}
    )
    if not kinds or sum(englishness(row.template) for row in rows) <= 0:
        return []
    chance = random.Random(seed)
    return [_drill(*chance.choice(kinds), chance) for _ in range(count)]


def _drill(domain: str, intent: str, chance: random.Random) -> Aligned:
    nouns, role = chance.sample(_NOUNS, 12), role_of(intent)
    names = [
        " ".join(nouns.pop() for _ in range(chance.choice([1, 2, 2, 3])))
        for _ in range(chance.choice([1, 1, 2, 3]))
    ]
    if role is Role.REQUEST and chance.random() < 0.75:
        act = tuple(Item(intent, name, None, domain) for name in names)
        return align(act, f"Can you tell me {listed([f'the {name}' for name in names], 'and')}?")
    if role is Role.REQUEST:
        values = ["v0", "v1"][: chance.choice([1, 2])]
        act = tuple(Item(intent, names[0], value, domain) for value in values)
        return align(act, f"Is the {names[0]} {listed(values, 'or')}?")
    if chance.random() < 0.1:
        names[0] = f"number of {names[0]}s"
    facts = [_fact(name, f"v{index}", chance) for index, name in enumerate(names)]
    text = _OPENINGS[role] + listed([clause for _, _, clause in facts], "and")
    act = tuple(Item(intent, slot, value, domain) for slot, value, _ in facts)
    return align(act, f"{text[0].upper()}{text[1:]}.")


def _fact(name: str, value: str, chance: random.Random) -> tuple[str, str, str]:
    """A slot, its value, and the clause that states it."""
    if chance.random() < 0.75:
        return name, value, f"the {name} is {value}"
    state, yes = chance.choice(_STATES), chance.random() < 0.5
    slot, affirmed, denied = chance.choice(
        [
            (f"has {name}", f"it has {name}", f"it does not have {name}"),
            (f"is {state}", f"it is {state}", f"it is not {state}"),
            (state, f"it is {state}", f"it is not {state}"),
            (f"{name}s allowed", f"{name}s are allowed", f"{name}s are not allowed"),
            (f"{name}s welcome", f"{name}s are welcome", f"{name}s are not welcome"),
            (f"offers {name}", f"it offers {name}", f"it does not offer {name}"),
        ]
    )
    return slot, "yes" if yes else "no", affirmed if yes else denied
