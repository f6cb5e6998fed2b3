"""Words a shape that no row has, from verified sentences. What none of them states is added plainly."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, product
from typing import NamedTuple

from everlearn.generation.intents import BAD_NEWS, CONDITIONAL, Role, role_of
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape, has_records, records, with_intent
from everlearn.generation.surface import is_question, joined, sentences
from everlearn.generation.template_index import DomainTemplates, Piece
from everlearn.generation.verifier.reading import Author

# Their items may go on in a row's statement, which would not read as part of a confirmation or a failure.
GOING_ON = (Role.INFORM, Role.OFFER, Role.REQUEST, Role.ONLY, Role.SUCCESS, Role.OTHER)
_INDIVISIBLE = (Role.SELECT, Role.PROPOSE)
_OPENING = {Role.SUCCESS: 0, Role.COUNT: 1} | dict.fromkeys(BAD_NEWS, 0)
_HEADS_TRIED = 4
_VERIFIED_FOR_EACH_SUBSHAPE = 6
_MAX_WORDINGS = 8
_PLAIN_COST, _PIECE_COST = 0.5, 0.3  # of an item in plain words, and of each further piece


class Composed(NamedTuple):
    """A wording, with how sure the verifier was of each item that is not in plain words."""

    template: str
    confidences: dict[Part, float]
    cost: float


class Composer:
    """Composes one shape. `drafts` are what a network wrote for it, or for parts of it."""

    def __init__(
        self, shape: Shape, domain: DomainTemplates, drafts: Sequence[Piece], allows_plain: bool
    ) -> None:
        self._shape, self._domain = shape, domain
        self._language = self._domain.language
        self._pieces = [*drafts, *domain.pieces(shape)]
        self._wordable = set(domain.verifier.wordable(shape))
        self._allows_plain = allows_plain and self._language.has_plain_sentences

    def wordings(self) -> list[Composed]:
        """Gives the best first. None is all in plain words."""
        if not _may_be_regrouped(self._shape):
            return []
        groups = sorted(groups_of(self._shape), key=_rank)
        options = [list(self._group(group, at == 0)) for at, group in enumerate(groups)]
        combined = (_joined(parts, self._shape) for parts in islice(product(*options), 4 * _MAX_WORDINGS))
        found = sorted((one for one in combined if one and one.confidences), key=lambda one: one.cost)
        return found[:_MAX_WORDINGS]

    def _group(self, group: Shape, opens: bool) -> Iterator[Composed]:
        """Words one intent: a head that shows it, and then the items that the head leaves out."""
        role = role_of(group[0].intent)
        heads = [] if has_records(group) else self._verified(group, opens, shows_intent=True)
        found = [self._completed(head, group) for head in heads[:_HEADS_TRIED]]
        if role is Role.INFORM and has_records(group):
            parts = [next(self._group(one, opens and not at), None) for at, one in enumerate(records(group))]
            found = [_in_turn([part for part in parts if part])] if all(parts) else []
        best = sorted(filter(None, found), key=lambda one: one.cost)
        yield from best[:3] or ([self._plain(group)] if self._allows_plain else [])

    def _completed(self, head: Composed, group: Shape) -> Composed | None:
        role = role_of(group[0].intent)
        rest = tuple(part for part in group if part not in head.confidences)
        if not rest:
            return head
        if role in _INDIVISIBLE or any(part.is_name for part in rest if role is not Role.CONFIRM):
            return None
        if role in CONDITIONAL and not (role is Role.ONLY and any(p.is_name for p in head.confidences)):
            return self._narrowed(head, rest)
        parts = [head]
        while role in GOING_ON and rest and (more := self._verified(rest, False, shows_intent=False)):
            parts.append(more[0])
            rest = tuple(part for part in rest if part not in more[0].confidences)
        if rest and not self._allows_plain:
            return None
        if rest:
            parts.append(self._plain(rest if role is Role.REQUEST else _as_inform(rest)))
        return self._confirmation(parts) if role is Role.CONFIRM else _in_turn(parts)

    def _confirmation(self, parts: list[Composed]) -> Composed:
        """Ends with the question, so that it covers every item."""
        if is_question(parts[0].template):
            return _in_turn(parts[::-1])
        whole = _in_turn(parts)
        return whole._replace(template=joined([whole.template, self._domain.check_back]))

    def _narrowed(self, head: Composed, conditions: Shape) -> Composed | None:
        """Puts the other conditions of a count or a search into its one sentence."""
        if not self._allows_plain or len(sentences(head.template)) > 1 or not head.template.endswith("."):
            return None
        # After another clause, the conditions could be read as that clause's.
        has_a_mark = re.search(r"[,;:]", PLACEHOLDER.sub("", head.template))
        if has_a_mark or any(part.is_flag for part in head.confidences):
            return None
        text = self._language.narrowed(head.template, conditions, self._domain.spellings)
        return Composed(text, head.confidences, head.cost + _PLAIN_COST * len(conditions)) if text else None

    def _plain(self, items: Shape) -> Composed:
        return Composed(self._language.plain(items, self._domain.spellings), {}, _PLAIN_COST * len(items))

    def _verified(self, items: Shape, opens: bool, shows_intent: bool) -> list[Composed]:
        """Finds the best piece for each subset of the items, those that state most first."""
        by_items: dict[Shape, list[Piece]] = {}
        for piece in self._pieces:
            fitted = _fitted(piece, items, shows_intent)
            if fitted and self._wordable.issuperset(fitted.shape):
                by_items.setdefault(tuple(sorted(fitted.shape)), []).append(fitted)
        found: list[Composed] = []
        for subset in sorted(by_items, key=lambda one: (not any(p.is_name for p in one), -len(one))):
            if len(found) >= _HEADS_TRIED or (found and not shows_intent):
                break
            found += islice(self._passing(by_items[subset], opens, shows_intent), 1)
        return found

    def _passing(self, pieces: list[Piece], opens: bool, shows_intent: bool) -> Iterator[Composed]:
        """Verifies pieces that state the same items, the most usual wording first."""
        score = self._domain.usage.scorer(pieces[0].shape)
        fitting = (piece for piece in dict.fromkeys(pieces) if self._reads_on(piece, opens, shows_intent))
        for piece in sorted(fitting, key=lambda one: -score(one.template))[:_VERIFIED_FOR_EACH_SUBSHAPE]:
            beside = tuple((Counter(self._shape) - Counter(piece.shape)).elements())
            author = Author.ROW if piece.is_whole_row else Author.MACHINE
            read, first = piece.shape, piece.shape[0]
            if role_of(first.intent) is Role.INFORM or not (shows_intent or first.asks):
                read = _as_inform(piece.shape)  # which is what a statement was written for
            verdict = self._domain.verifier.verify(piece.template, read, author, beside, shows_intent)
            if not verdict.reason:
                cost = _PIECE_COST + verdict.has_rare_words - score(piece.template)
                yield Composed(piece.template, dict(zip(piece.shape, verdict.confidences, strict=True)), cost)

    def _reads_on(self, piece: Piece, opens: bool, shows_intent: bool) -> bool:
        """A piece must stand by itself. Only the first may open with an answer such as "Yes,"."""
        said = sentences(piece.template)
        if self._language.leans_back(said[0]):
            return False
        if not shows_intent and not piece.shape[0].asks and any(map(is_question, said)):
            return False
        first = [term for term in self._language.terms(piece.template) if term.clause == 0]
        has_an_opener = len(first) <= 3 and not PLACEHOLDER.search("".join(term.text for term in first))
        is_an_answer = has_an_opener and len(self._language.terms(piece.template)) > len(first)
        if is_an_answer and (not opens or any(part.is_flag for part in self._shape)):
            return role_of(piece.shape[0].intent) in BAD_NEWS
        return shows_intent or all(self._domain.verifier.stated(one, piece.shape) for one in said)


def groups_of(shape: Shape) -> list[Shape]:
    """Gives the items of each intent of each domain, in the order of their first mention."""
    groups: dict[tuple[str, str], list[Part]] = {}
    for part in shape:
        groups.setdefault((part.domain, part.intent), []).append(part)
    return [tuple(group) for group in groups.values()]


def _as_inform(items: Shape) -> Shape:
    """Changes the intent, and keeps the placeholders."""
    return tuple(part._replace(intent="inform") for part in items)


def _may_be_regrouped(shape: Shape) -> bool:
    """Sentences of their own would not show which record or domain a repeated slot belongs to."""
    runs = [key for key, _ in groupby(shape, key=lambda part: part[:2])]
    slots = [slot for _, slot in {(part.domain, part.slot) for part in shape if part.slot}]
    return len(set(slots)) == len(slots) and not (has_records(shape) and len(set(runs)) < len(runs))


def _rank(group: Shape) -> int:
    """Outcomes come first, then counts, and questions last."""
    role = role_of(group[0].intent)
    if role in (Role.MORE, Role.BYE):
        return 4
    return 3 if any(part.asks for part in group) or role in _INDIVISIBLE else _OPENING.get(role, 2)


def _fitted(piece: Piece, items: Shape, shows_intent: bool) -> Piece | None:
    """Gives the piece under the items' intent, if it states some of them and leaves no list half said."""
    intent, own = items[0].intent, piece.shape[0].intent
    if own != intent:
        is_a_statement = role_of(own) is Role.INFORM and not items[0].asks
        if not is_a_statement or (shows_intent and role_of(intent) is not Role.INFORM):
            return None
    shape = tuple(with_intent(part, intent) for part in piece.shape)
    template = piece.template
    for old, new in zip(piece.shape, shape, strict=True):
        template = template.replace(old.placeholder, new.placeholder)
    slots = {part.slot for part in shape}
    if Counter(shape) != Counter(part for part in items if part.slot in slots):
        return None
    return Piece(template, shape, piece.is_whole_row)


def _in_turn(parts: Sequence[Composed]) -> Composed:
    confidences = {item: value for part in parts for item, value in part.confidences.items()}
    return Composed(joined([part.template for part in parts]), confidences, sum(part.cost for part in parts))


def _joined(parts: Sequence[Composed], shape: Shape) -> Composed | None:
    """Moves the questions that hold no value to the end. None if a sentence would come twice."""
    whole = _in_turn(parts)
    said = sentences(whole.template)
    if len(set(said)) < len(said) and not has_records(shape):
        return None
    last = max((at for at, one in enumerate(said) if not is_question(one)), default=0)
    early = [one for one in said[:last] if is_question(one) and not PLACEHOLDER.search(one)]
    if any(role_of(part.intent) is Role.BYE for part in shape):
        early = []
    kept = [one for one in said[: last + 1] if one not in early]
    return whole._replace(template=joined([*kept, *early, *said[last + 1 :]]))


def resized(template: str, have: Shape, shape: Shape) -> Iterator[str]:
    """Gives a row that lists two or more values of a slot, with as many as the shape has."""
    if len(set(shape)) == len(shape) or set(have) != set(shape) or has_records(shape) or has_records(have):
        return
    differing = [part for part in set(shape) if have.count(part) != shape.count(part)]
    if len(differing) != 1 or min(have.count(differing[0]), shape.count(differing[0])) < 2:
        return
    placeholder = differing[0].placeholder
    value = re.escape(placeholder or "\0")
    if listed := re.search(rf"{value}(?:(?:,|、|,? \w+) ?{value})*(,? \w+ |、){value}", template):
        first = ", ".join([placeholder] * (shape.count(differing[0]) - 1))
        last = listed[1].removeprefix(",") + placeholder
        yield template[: listed.start()] + first + last + template[listed.end() :]
