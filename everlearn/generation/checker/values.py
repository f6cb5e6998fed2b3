"""Each value is spoken once, and where it belongs."""

from everlearn.generation.checker.draft import Draft
from everlearn.generation.english import HARMLESS
from everlearn.generation.glossary import neighbours
from everlearn.generation.senses import DIRECTIONS, senses
from everlearn.generation.shapes import PLACEHOLDER, placeholders, placeholders_in, readable
from everlearn.generation.words import is_word

_JOURNEY = {"depart", "arrive", *DIRECTIONS}
_LOOSE = ("in", "at", "on", "for")
_SHOWN_BY_A_VALUE = {"name", "time", "date", "place", "kind"}


def each_spoken_once(draft: Draft) -> str | None:
    wanted, spoken = placeholders(draft.shape), placeholders_in(draft.template)
    if missing := wanted - spoken:
        return f"it lacks {readable(next(iter(missing)))}"
    if extra := spoken - wanted:
        return f"it has {readable(next(iter(extra)))} too often"
    return None if any(map(str.isalnum, draft.template)) else "it is empty"


def records_kept_apart(draft: Draft) -> str | None:
    """In `name=A; price=1; name=B; price=2`, "A and B cost 1 and 2" leaves it to the reader to pair them."""
    counts = placeholders(draft.shape)
    repeated = {placeholder for placeholder, count in counts.items() if count > 1}
    wanted = [part.placeholder for part in draft.shape if part.placeholder in repeated]
    if len(repeated) < 2 or wanted[0] == wanted[1]:
        return None
    spoken = [placeholder for placeholder in PLACEHOLDER.findall(draft.template) if placeholder in repeated]
    if _record_numbers(spoken) != sorted(_record_numbers(spoken)):
        return "it mixes the values of one record with those of the next"
    return None


def each_in_its_own_slot(draft: Draft) -> str | None:
    """A value's neighbours must not be another slot's, and something must tie it to its own."""
    slots, glossary = {part.placeholder: part.slot for part in draft.shape}, draft.glossary
    for at, token in enumerate(draft.tokens):
        if not (slot := slots.get(token)):
            continue
        if token in draft.tokens[max(at - 3, 0) : at] and draft.tokens[at - 1] in (",", "and", "or"):
            continue  # the list's first value stands for the rest
        seen: set[str] = set()
        named, is_the_name = False, [other for other in slots.values() if other.endswith("_name")] == [slot]
        for side, word in neighbours(draft.tokens, at):
            beside = glossary.slots_beside(side, word)
            if slot in beside or (is_the_name and any(other.endswith("_name") for other in beside)):
                seen.add(side)
            elif side in ("label", "unit") and glossary.names(word, slot):
                named = True
            elif side in ("label", "unit") and word not in HARMLESS:
                if (
                    side == "label"
                    and draft.tokens[at - 1] in _LOOSE
                    and senses(word).isdisjoint(_JOURNEY)
                    and beside.keys().isdisjoint(slots.values())
                ):
                    continue  # "a table in [city]" says nothing of tables
                return f"it puts {readable(token)} where another slot's value goes"
        if seen & {"label", "unit"}:
            continue
        if not named and (not seen >= {"before", "after"} or _stands_alone(at, draft)):
            return f"nothing says what {readable(token)} is"
        is_marked = any(sense & DIRECTIONS for sense in glossary.name_senses(slot))
        if draft.english and (is_marked or "both" not in seen) and not _is_told_apart(slot, at, draft):
            return f"it could mean another slot than that of {readable(token)}"
    return None


def _stands_alone(at: int, draft: Draft) -> bool:
    """ "It is 8 Mill Batcher" answers one question, but not one of two."""
    tokens, breaks = draft.tokens, {".", "!", "?", "and", "but"}
    start = next((index + 1 for index in range(at, -1, -1) if tokens[index] in breaks), 0)
    end = next((index for index in range(at, len(tokens)) if tokens[index] in breaks), len(tokens))
    is_listed = tokens.count(tokens[at]) > 1
    is_bare = {*tokens[start:at], *tokens[at + 1 : end]} <= {
        "it",
        "is",
        "'s",
        "that",
        "sure",
        "okay",
        "ok",
        ",",
        "the",
    }
    return draft.english and len(draft.shape) > 1 and is_bare and not is_listed


def _is_told_apart(slot: str, at: int, draft: Draft) -> bool:
    """In words that no row has, "the price is" will not do for `price_per_night`."""
    near = draft.tokens[max(at - 8, 0) : at + 6]
    heard = frozenset().union(*(senses(token) for token in near if is_word(token)))
    heard |= {sense for word, sense in (("from", "depart"), ("to", "arrive")) if word in near}
    is_counted = any(draft.glossary.names(word, slot) for word in draft.tokens[at + 1 : at + 2])
    unsaid = _SHOWN_BY_A_VALUE | {"count"} if is_counted or "phone" in slot else _SHOWN_BY_A_VALUE
    return all(sense & heard or sense & unsaid for sense in draft.glossary.name_senses(slot))


def _record_numbers(spoken: list[str]) -> list[int]:
    return [spoken[:at].count(placeholder) for at, placeholder in enumerate(spoken)]
