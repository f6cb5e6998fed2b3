"""Puts checked pieces together into a wording for a shape that no row has."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from everlearn.generation.intents import DESCRIBING, Role, role_of
from everlearn.generation.phrases import as_sentences, attached
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape, has_records
from everlearn.generation.surface import is_question, joined, sentences
from everlearn.generation.template_index import Piece
from everlearn.generation.templates import Aligned

_SPLITTABLE = (
    Role.INFORM,
    Role.OFFER,
    Role.REQUEST,
    Role.CONFIRM,
)  # "no hotel in the north with parking" is not
_OPENING = {Role.SUCCESS: 0, Role.FAILURE: 0, Role.COUNT: 1}
_LEANS_ON_THE_LAST = re.compile(
    r"(?:and|also|but|or|however|otherwise|then|so|either|both|if)\b", re.IGNORECASE
)
_OPENS_A_TURN = re.compile(
    r"(?:ok|okay|sure|alright|all right|great|of course|certainly|no problem|yes|no|well)\b", re.I
)
_KEPT_FOR_EACH_SUBSHAPE = 4
_BEAM_WIDTH = 40
_COSTS = {False: 0.08, True: 0.03}  # of a sentence, and of a phrase


def compose(
    shape: Shape, pieces: Iterable[Piece], judge: Callable[[str], float], check_back: str
) -> list[str]:
    """Unchecked templates in which each item is stated by exactly one piece, best first."""
    if has_records(shape):
        return []
    wanted = Counter(shape)
    by_items: dict[tuple[Shape, bool], dict[str, float]] = defaultdict(dict)
    for piece in pieces:
        if _may_stand_apart(piece.shape, wanted) and not _LEANS_ON_THE_LAST.match(piece.template):
            scores = by_items[tuple(sorted(piece.shape)), piece.is_phrase]
            scores[piece.template] = scores.get(piece.template) or judge(piece.template)
    usable = [
        (
            Piece(template, items, is_phrase),
            Counter(items),
            scores[template] * len(items) / len(shape) - _COSTS[is_phrase],
        )
        for (items, is_phrase), scores in by_items.items()
        for template in sorted(scores, key=scores.__getitem__, reverse=True)[:_KEPT_FOR_EACH_SUBSHAPE]
    ]
    growing: list[tuple[float, list[Piece], Counter[Part]]] = [(0.0, [], wanted)]
    finished = []
    while growing:
        grown = [
            (score + gain, [*chosen, piece], left - items)
            for score, chosen, left in growing
            for piece, items, gain in usable
            if next(iter(left)) in items and items <= left
        ]
        grown.sort(key=lambda state: -state[0])
        finished += [state for state in grown if not state[2]]
        growing = _varied([state for state in grown if state[2]])
    finished.sort(key=lambda state: -state[0])
    texts = (_in_order(chosen, shape, check_back) for _, chosen, _ in finished[: 4 * _BEAM_WIDTH])
    return list(dict.fromkeys(filter(None, texts)))


def subshapes(shape: Shape) -> list[Shape]:
    """Smaller acts, for a network that can't word the whole: by intent, in halves, and one by one."""
    found: list[Shape] = []
    for _, run in groupby(shape, key=lambda part: (part.domain, part.intent)):
        group = tuple(run)
        found.append(group)
        if role_of(group[0].intent) in _SPLITTABLE and len(group) > 1:
            half = (len(group) + 1) // 2
            found += [group[:half], group[half:], *((part,) for part in group)]
    return [part for part in dict.fromkeys(found) if part != shape and _may_stand_apart(part, Counter(shape))]


def resized(row: Aligned, shape: Shape) -> Iterator[str]:
    """A row that lists two or more values of a slot, with as many as the shape has."""
    if len(set(shape)) == len(shape) or has_records(shape) or has_records(row.shape):
        return
    have, wanted = Counter(row.shape), Counter(shape)
    differing = [part for part in wanted if have[part] != wanted[part]]
    if (
        have.keys() == wanted.keys()
        and len(differing) == 1
        and min(have[differing[0]], wanted[differing[0]]) > 1
    ):
        value = re.escape(differing[0].placeholder or "\0")
        if listed := re.search(rf"{value}(?:(?:,|、| and| or) ?{value})*(,? \w+ |、){value}", row.template):
            first = ", ".join([differing[0].placeholder] * (wanted[differing[0]] - 1))
            last = listed[1].removeprefix(",") + differing[0].placeholder
            yield row.template[: listed.start()] + first + last + row.template[listed.end() :]


def _may_stand_apart(items: Shape, wanted: Counter[Part]) -> bool:
    """A list stays whole, and so does an intent whose items only hold together."""
    have = Counter(items)
    whole = {part.intent for part in items if role_of(part.intent) not in (*_SPLITTABLE, *DESCRIBING)}
    return all(have[part] == count for part, count in wanted.items() if part in have or part.intent in whole)


def _with_phrases_in(chosen: list[Piece], shape: Shape) -> list[Piece] | None:
    """Phrases follow the thing that they describe. A count or a failure takes them into its one sentence."""
    whole = [piece for piece in chosen if not piece.is_phrase]
    for intent in dict.fromkeys(part.intent for part in shape):
        own = [piece for piece in whole if any(part.intent == intent for part in piece.shape)]
        found = sorted(
            (p for p in chosen if p.is_phrase and p.shape[0].intent == intent),
            key=lambda p: shape.index(p.shape[0]),
        )
        texts, items = (
            [piece.template for piece in found],
            tuple(part for piece in found for part in piece.shape),
        )
        if role_of(intent) in _SPLITTABLE:
            has_no_head = found and not own and role_of(intent) is not Role.INFORM
            if has_no_head or any(text.startswith("that ") for text in texts):
                return None
            whole += [Piece(joined(as_sentences(texts)), items)] * bool(found)
        elif len(own) != 1:
            return None
        elif found:
            whole[whole.index(own[0])] = Piece(attached(own[0].template, texts), own[0].shape + items)
    return whole


def _varied(
    states: list[tuple[float, list[Piece], Counter[Part]]],
) -> list[tuple[float, list[Piece], Counter[Part]]]:
    """The best few for each remainder, so that one which can't be finished does not fill the beam."""
    taken: Counter[frozenset[Part]] = Counter()
    kept = []
    for state in states:
        taken[frozenset(state[2])] += 1
        if taken[frozenset(state[2])] <= _KEPT_FOR_EACH_SUBSHAPE:
            kept.append(state)
    return kept[:_BEAM_WIDTH]


def _in_order(chosen: list[Piece], shape: Shape, check_back: str) -> str | None:
    """Outcomes, then counts, then the act's own order, and questions last. None if it would read badly."""

    def place(piece: Piece) -> tuple[bool, int, bool, int]:
        opening = min(_OPENING.get(role_of(part.intent), 2) for part in piece.shape)
        is_closing = any(part.asks or role_of(part.intent) in (Role.MORE, Role.BYE) for part in piece.shape)
        names = any(part.slot.endswith(("name", "title")) for part in piece.shape)
        asks = is_question(piece.template) and not names
        leads = names or "confirm" in PLACEHOLDER.sub("", piece.template).lower()
        return is_closing or asks, opening, not leads, min(map(shape.index, piece.shape))

    if not (ordered := sorted(_with_phrases_in(chosen, shape) or (), key=place)):
        return None
    said = [PLACEHOLDER.sub("", sentence) for piece in ordered for sentence in sentences(piece.template)]
    confirms = sum("confirm" in sentence.lower() for sentence in said)
    if (
        len(set(said)) < len(said)
        or confirms > 1
        or any(_OPENS_A_TURN.match(piece.template) for piece in ordered[1:])
    ):
        return None
    texts = [piece.template for piece in ordered]
    if any(role_of(part.intent) is Role.CONFIRM for part in shape):
        if any(map(is_question, texts[:-1])) or (
            confirms and "confirm" not in sentences(texts[0])[0].lower()
        ):
            return None
        texts += [check_back] * (not confirms and not is_question(texts[-1]))
    return joined(texts)
