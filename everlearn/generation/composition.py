"""Words a shape that no row has, from verified sentences. What none of them states is added plainly."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice, product
from typing import NamedTuple

from everlearn.generation.frames import Verified
from everlearn.generation.intents import BAD_NEWS, CONDITIONAL, Role, role_of
from everlearn.generation.shapes import (
    PLACEHOLDER,
    Form,
    Names,
    Part,
    Shape,
    has_records,
    placeholders,
    placeholders_in,
    records,
    respelled,
    with_intent,
)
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
_PLAIN_COST, _FRAME_COST, _PIECE_COST = 0.5, 0.1, 0.3  # of an item in plain words or a frame, and of a piece
_RARE_COST, _UNUSUAL_COST = 0.3, 0.4  # of a piece with a word that one row has, and of each that few have


class Composed(NamedTuple):
    """A wording, with how sure the verifier was of each item that is not in plain words."""

    template: str
    confidences: dict[Part, float]
    cost: float


class Composer:
    """Composes one shape, from the stored rows and from the drafts of a network."""

    def __init__(
        self,
        shape: Shape,
        domain: DomainTemplates,
        wordable: Shape,
        names: Names,
        allows_plain: bool,
        check: Callable[[], None],
    ) -> None:
        self._shape, self._domain, self._names = shape, domain, names
        self._language = self._domain.language
        self._wordable = set(wordable)
        self._allows_plain = allows_plain and self._language.has_plain_sentences
        self._stored = [*domain.pieces(shape), *domain.reworded(shape)]
        self._pieces: list[Piece] = []
        self._check = check
        self._verify = cache(domain.verifier.verify)
        self._cover = cache(lambda items: domain.frames.cover(items, shape, self._wordable, check))

    def wordings(self, drafts: Sequence[Piece]) -> list[Composed]:
        """Gives the best first. None is all in plain words. `drafts` are for the shape or parts of it."""
        if not _may_be_regrouped(self._shape):
            return []
        self._pieces = [*drafts, *self._stored]
        groups = sorted(groups_of(self._shape), key=_rank)
        options = [self._group(group, at == 0) for at, group in enumerate(groups)]
        combined = (_joined(parts, self._shape) for parts in islice(product(*options), 4 * _MAX_WORDINGS))
        found = sorted((one for one in combined if one and one.confidences), key=lambda one: one.cost)
        return found[:_MAX_WORDINGS]

    def _group(self, group: Shape, opens: bool) -> list[Composed]:
        """Words one intent: a head that shows it and then the other items, or else all of it by rule."""
        heads = [] if has_records(group) else self._verified(group, opens, shows_intent=True)
        found = [one for head in heads[:_HEADS_TRIED] for one in self._completed(head, group)]
        if len(records(group)) > 1 and group[0].intent == "inform":
            parts = [self._group(one, opens and not at)[:1] for at, one in enumerate(records(group))]
            found = [_in_turn([best for (best,) in parts])] if all(parts) else []
        found += self._by_rule(group)
        return sorted(found, key=lambda one: one.cost)[:3]

    def _completed(self, head: Composed, group: Shape) -> list[Composed]:
        role = role_of(group[0].intent)
        rest = tuple(part for part in group if part not in head.confidences)
        if not rest:
            return [head]
        things = {frame.items[0] for frame in self._domain.frames.namings(rest)}
        if role in _INDIVISIBLE or any(
            part.is_name or part in things for part in rest if role is not Role.CONFIRM
        ):
            return []
        if role in CONDITIONAL and not (role is Role.ONLY and any(p.is_name for p in head.confidences)):
            return self._narrowed(head, rest)
        last = sentences(head.template)[-1]
        if is_question(last) and _is_narrowed_by(rest, group, role):
            return self._narrowed(head, rest)
        if role is Role.CONFIRM and is_question(last) and PLACEHOLDER.search(last):
            return []  # the other items would not be asked about
        ends = [*self._going_on(rest, role), *([end] for end in self._by_rule(rest, is_going_on=True))]
        join = self._confirmation if role is Role.CONFIRM else _in_turn
        return [join([head, *end]) for end in ends]

    def _going_on(self, rest: Shape, role: Role) -> Iterator[list[Composed]]:
        """Gives further sentences of rows, and then what they leave out."""
        parts = []
        while role in GOING_ON and rest and (more := self._verified(rest, False, shows_intent=False)):
            parts.append(more[0])
            rest = tuple(part for part in rest if part not in more[0].confidences)
        if parts:
            yield from ([*parts, end] for end in self._by_rule(rest, is_going_on=True)) if rest else [parts]

    def _confirmation(self, parts: Sequence[Composed]) -> Composed:
        """Ends with the question, so that it covers every item."""
        head, *others = parts
        *said, last = sentences(head.template)
        first, question = (
            (joined(said), last) if is_question(last) else (head.template, self._domain.check_back)
        )
        whole = _in_turn([head._replace(template=first), *others])
        return whole._replace(template=joined([whole.template, question]))

    def _narrowed(self, head: Composed, conditions: Shape) -> list[Composed]:
        """Puts the other conditions of a count, a search or a question into its sentence."""
        *before, last = sentences(head.template)
        # After another clause, the conditions could be read as that clause's.
        has_a_mark = re.search(r"[,;:]", PLACEHOLDER.sub("", last))
        has_a_flag = any(part.is_flag or part.form is Form.ANY for part in head.confidences)
        is_a_question = is_question(last) and role_of(conditions[0].intent) not in CONDITIONAL
        if not self._allows_plain or not (
            is_a_question or not (before or has_a_mark or has_a_flag or is_question(last))
        ):
            return []
        found = self._cover(conditions)
        frames = [one.frame for one in found]
        text = self._language.narrowed(last, conditions, self._domain.spellings, frames)
        return (
            [_in_turn([head._replace(template=joined(before)), _priced(text, conditions, found)])]
            if text
            else []
        )

    def _by_rule(self, items: Shape, is_going_on: bool = False) -> list[Composed]:
        """Joins the rows' frames, and says what they leave out in plain words."""
        found = [one for record in records(items) for one in self._cover(record)]
        if role_of(items[0].intent) is Role.FAILURE:  # "it" would be what has failed
            found = [one for one in found if one.frame.clause.subject]
        is_covered = {part for one in found for part in one.confidences} == set(items)
        is_stated = is_going_on and role_of(items[0].intent) is not Role.REQUEST
        if not (self._allows_plain or (is_covered and (is_stated or items[0].intent == "inform"))):
            return []

        def spoken(parts: Shape) -> Shape:
            return respelled(_as_inform(parts) if is_stated else parts, self._names)

        frames = [*(one.frame for one in found), *([] if is_going_on else self._domain.frames.namings(items))]
        own = [frame._replace(items=spoken(frame.items)) for frame in frames]
        whole = _priced(self._language.plain(spoken(items), self._domain.spellings, own), items, found)
        needs_an_opening = not is_going_on and role_of(items[0].intent) is not Role.INFORM
        return [whole._replace(cost=whole.cost + _PIECE_COST + _PLAIN_COST * needs_an_opening)]

    def _verified(self, items: Shape, opens: bool, shows_intent: bool) -> list[Composed]:
        """Finds the best piece for each subset of the items, those that state most first."""
        self._check()
        by_items: dict[Shape, list[Piece]] = {}
        for piece in self._pieces:
            fitted = _fitted(piece, items, shows_intent)
            if fitted and self._wordable.issuperset(fitted.shape):
                by_items.setdefault(tuple(sorted(fitted.shape)), []).append(fitted)
        found: list[Composed] = []
        for subset in sorted(by_items, key=lambda one: (not any(p.is_name for p in one), -len(one))):
            if len(found) >= _HEADS_TRIED or (found and not shows_intent):
                break
            found += _cheapest(self._passing(by_items[subset], opens, shows_intent))
        return found

    def _passing(self, pieces: list[Piece], opens: bool, shows_intent: bool) -> Iterator[Composed]:
        """Verifies pieces that state the same items, the most usual wording first."""
        score = self._domain.usage.scorer(pieces[0].shape)
        fitting = (piece for piece in dict.fromkeys(pieces) if self._reads_on(piece, opens, shows_intent))
        for piece in sorted(fitting, key=lambda one: -score(one.template))[:_VERIFIED_FOR_EACH_SUBSHAPE]:
            self._check()
            beside = tuple((Counter(self._shape) - Counter(piece.shape)).elements())
            author = Author.ROW if piece.is_whole_row else Author.MACHINE
            read, first = piece.shape, piece.shape[0]
            if role_of(first.intent) is Role.INFORM or not (shows_intent or first.asks):
                read = _as_inform(piece.shape)  # which is what a statement was written for
            verdict = self._verify(piece.template, read, author, beside, shows_intent)
            if not verdict.reason:
                doubt = _RARE_COST * verdict.has_rare_words + _UNUSUAL_COST * verdict.unusual_words
                cost = _PIECE_COST + doubt - score(piece.template)
                yield Composed(piece.template, dict(zip(piece.shape, verdict.confidences, strict=True)), cost)

    def _reads_on(self, piece: Piece, opens: bool, shows_intent: bool) -> bool:
        """A piece must stand by itself. Only the first may open with an answer such as "Yes,"."""
        said = sentences(piece.template)
        if self._language.leans_back(said[0]) or self._domain.verifier.flaw(piece.template, self._shape):
            return False
        if not shows_intent and not piece.shape[0].asks and any(map(is_question, said)):
            return False
        first = [term for term in self._language.terms(piece.template) if term.clause == 0]
        has_an_opener = len(first) <= 3 and not PLACEHOLDER.search("".join(term.text for term in first))
        is_an_answer = has_an_opener and len(self._language.terms(piece.template)) > len(first)
        if is_an_answer and (not opens or first[0].is_polar or any(part.is_flag for part in self._shape)):
            return role_of(piece.shape[0].intent) in BAD_NEWS
        return shows_intent or all(self._domain.verifier.stated(one, piece.shape) for one in said)


def _cheapest(passing: Iterator[Composed]) -> list[Composed]:
    """Stops at the first that no doubt has made dear."""
    found = []
    for one in passing:
        found.append(one)
        if one.cost <= _PIECE_COST:
            break
    return sorted(found, key=lambda one: one.cost)[:1]


def groups_of(shape: Shape) -> list[Shape]:
    """Gives the items of each intent of each domain, in the order of their first mention."""
    groups: dict[tuple[str, str], list[Part]] = {}
    for part in shape:
        groups.setdefault((part.domain, part.intent), []).append(part)
    return [tuple(group) for group in groups.values()]


def _is_narrowed_by(rest: Shape, group: Shape, role: Role) -> bool:
    """Tells whether the items are part of their intent's question, so that to state them would mislead."""
    if any(part.form in (Form.BARE, Form.ASKED) for part in group):
        return False
    return role in (Role.REQUEST, Role.OTHER) or (
        role is Role.CONFIRM and any(part.is_subject for part in group)
    )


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


def _priced(template: str, items: Shape, found: Sequence[Verified]) -> Composed:
    confidences = {item: value for one in found for item, value in one.confidences.items()}
    costs = (_FRAME_COST if part in confidences else _PLAIN_COST for part in items)
    return Composed(template, confidences, sum(costs))


def _in_turn(parts: Sequence[Composed]) -> Composed:
    confidences = {item: value for part in parts for item, value in part.confidences.items()}
    return Composed(joined([part.template for part in parts]), confidences, sum(part.cost for part in parts))


def _joined(parts: Sequence[Composed], shape: Shape) -> Composed | None:
    """Moves the questions that hold no value to the end. None unless each thing is said once."""
    whole = _in_turn(parts)
    said = sentences(whole.template)
    is_repeated = len(set(said)) < len(said) and not has_records(shape)
    if is_repeated or placeholders_in(whole.template) != placeholders(shape):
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
