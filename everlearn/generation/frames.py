"""The simple clauses with which a domain's rows describe things, such as "costs [price] a night".

A few rows have few of the combinations that an act can hold, but they have a clause for nearly every slot.

In English, these clauses are cut out, verified and joined anew. The conditions of a count, a search or a
question stay in its sentence, since a statement of them would mislead.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from everlearn.core.priority import yield_to_requests
from everlearn.generation.intents import Role, role_of
from everlearn.generation.lang import Clause, Description, Frame, Language
from everlearn.generation.lists import ValueLists, matched
from everlearn.generation.shapes import Part, Shape, as_quoted, placeholders_in, with_intent
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.reading import Author
from everlearn.generation.verifier.verifier import Verifier

_DESCRIBING = (Role.INFORM, Role.OFFER, Role.ONLY)
_MIN_SUBJECTS = 2  # clauses with a slot's value as their subject, for it to count as a thing
_MAX_OWN_WORDS = 2  # of a clause, beside its slots' names
_MIN_KIND = 0.35  # of a slot's rows
_TRIES = 3  # clauses verified for each set of items


class Verified(NamedTuple):
    """A frame that passed, with how sure the verifier was of each of its items."""

    frame: Frame
    confidences: dict[Part, float]


class _Entry(NamedTuple):
    frame: Frame  # with its items under the intent `inform`
    topic: str  # the slot of the thing that it describes, if its row names one
    is_neutral: bool  # it takes nothing for granted, so it may stand beside any other item
    author: Author


class FrameIndex:
    """Learned from the rows of one domain."""

    def __init__(
        self, rows: Sequence[Aligned], language: Language, verifier: Verifier, lists: ValueLists
    ) -> None:
        self._language, self._verifier, self._lists = language, verifier, lists
        self._kinds = _kinds(rows, language)
        found = [pair for row in yield_to_requests(rows) for pair in self._described(row)]
        self._namings = _namings([one for one, _, _ in found if one.topic not in self._kinds], rows)
        entries = [entry for one in found if (entry := self._entry(*one))]
        counts = Counter(entry.frame for entry in entries)
        scores = {entry: self._score(entry.frame, counts[entry.frame]) for entry in entries}
        by_items: dict[Shape, list[_Entry]] = defaultdict(list)
        for entry in sorted((one for one in scores if scores[one] > 0), key=lambda one: -scores[one]):
            by_items[tuple(sorted(entry.frame.items))].append(entry)
        self._entries = {key: by_items[key] for key in sorted(by_items, key=_precedence)}

    def namings(self, shape: Shape) -> list[Frame]:
        """Gives the words for each item that names a thing. They are articles and the slot's name alone."""
        named = (part for part in dict.fromkeys(shape) if part.placeholder and part.slot in self._namings)
        return [
            Frame(Clause("", self._namings[part.slot].format(part.placeholder)), (part,)) for part in named
        ]

    def cover(
        self, items: Shape, reply: Shape, wordable: Collection[Part], check: Callable[[], None]
    ) -> list[Verified]:
        """Finds frames for as many of one record's items as it can. They are a part of the `reply`."""
        topics = {frame.items[0].slot for frame in self.namings(reply)}
        rest = [part for part in items if not part.asks and part.slot not in topics]
        found = [
            Verified(Frame(Clause(f"is a {part.placeholder}"), (part,)), {part: self._kinds[part.slot]})
            for part in rest
            if part.slot in self._kinds and part.placeholder and rest.count(part) == 1
        ][:1]
        rest = [part for part in rest if not (found and part in found[0].confidences)]
        # Rows that name no thing say "it" of the one that the dialog is about, which an act's `name` is too.
        unnamed = topics if all(part.is_subject for part in reply if part.slot in topics) else set()
        for key in self._entries:
            if not (own := matched(key, rest)):
                continue
            check()
            is_safe = all(part in wordable for part in own)
            usable = (
                entry
                for entry in self._entries[key]
                if (is_safe or entry.is_neutral)
                and (entry.frame.clause.subject or topics <= ({entry.topic} if entry.topic else unnamed))
            )
            if passed := next(self._passing(islice(usable, _TRIES), own, reply), None):
                found.append(passed)
                rest = [part for part in rest if part not in own]
        return found

    def _passing(self, entries: Iterator[_Entry], items: Shape, reply: Shape) -> Iterator[Verified]:
        stated = tuple(with_intent(part, "inform") for part in items)
        beside = tuple(part for part in reply if part.slot not in {one.slot for one in items})
        for entry in entries:
            clause = entry.frame.clause
            frame = Frame(clause._replace(predicate=self._lists.filled(clause.predicate, stated)), stated)
            text = self._language.plain(stated, {}, [frame])
            verdict = self._verifier.verify(text, stated, entry.author, beside, shows_intent=False)
            if not verdict.reason:
                yield Verified(_under(frame, items), dict(zip(items, verdict.confidences, strict=True)))

    def _described(self, row: Aligned) -> Iterator[tuple[Description, Shape, Shape]]:
        """Gives each clause with its items and its row's."""
        template, shape = self._lists.opened(row.template, row.shape)
        for description in self._language.descriptions(template, shape):
            text = _text(description.clause)
            items = self._verifier.stated(text, shape)
            items = tuple(part for part in items if part.slot)
            is_once = all(count == 1 for count in placeholders_in(text).values())
            is_a_state = description.clause.subject and all(part.value for part in items)
            if items and is_once and (is_a_state or all(role_of(p.intent) in _DESCRIBING for p in items)):
                yield description, items, shape

    def _entry(self, description: Description, items: Shape, row: Shape) -> _Entry | None:
        topics = {part.slot for part in row if part.placeholder and part.slot in self._namings}
        topic = min(topics, default="") if description.topic in self._kinds else description.topic
        if any(part.slot in topics or part.slot in self._kinds for part in items) or topic not in (
            "",
            *topics,
        ):
            return None
        if description.is_of_pronoun:
            # In "the deposit is £5, and it is paid", the pronoun is no thing that another act describes.
            is_named = len(topics) == 1 and any(part.is_name and part.slot in topics for part in row)
            if not is_named and (topics or not all(part.placeholder for part in items)):
                return None
            topic = min(topics, default="")
        frame = _under(Frame(description.clause, items), [with_intent(part, "inform") for part in items])
        # A clause with no value in it can only be about the row's one item that has none.
        is_its_own = [part for part in row if part.slot and not part.placeholder] == list(items)
        is_neutral = description.is_neutral or not self._own_words(frame)
        return _Entry(frame, topic, is_neutral, Author.ROW if is_its_own else Author.MACHINE)

    def _score(self, frame: Frame, rows: int) -> float:
        """Prefers what many rows say, and what names its slots. One row's turn of phrase is not trusted."""
        own, is_named = self._own_words(frame), self._names_slots(frame.clause, frame.items)
        if self._language.flaw(_text(frame.clause), frame.items):
            return 0
        if not all(part.value for part in frame.items):  # a code has no other words than its rows'
            verb = self._language.terms(frame.clause.predicate)[0].stem
            is_plain = len(own) <= 1 if is_named else own == {verb}
            if len(own) > _MAX_OWN_WORDS or (rows == 1 and not (is_plain and len(frame.items) == 1)):
                return 0
        return rows * (1 + 2 * is_named) / (1 + len(own) / 2) + is_named

    def _names_slots(self, clause: Clause, items: Shape) -> bool:
        said = {term.stem for term in self._language.terms(_text(clause))}
        return all(said.intersection(self._language.name_stems(part.slot)) for part in items)

    def _own_words(self, frame: Frame) -> set[str]:
        names = {
            stem for part in frame.items for stem in self._language.name_stems(f"{part.slot}_{part.value}")
        }
        names.update(stem for part in frame.items for stem in self._language.name_stems(part.slot))
        terms = self._language.terms(_text(frame.clause))
        return {term.stem for term in terms if term.is_content and not term.is_polar} - names


def _precedence(key: Shape) -> tuple[int, int]:
    """Frames for more slots come first, and a value's own words before a frame for any value."""
    return -len({part.slot for part in key}), -sum(bool(part.value) for part in key)


def _text(clause: Clause) -> str:
    return f"{clause.subject or 'It'} {clause.predicate}."


def _kinds(rows: Sequence[Aligned], language: Language) -> dict[str, float]:
    """Finds the slots whose values are the noun for a thing, and the share of rows that show it."""
    uses = Counter(part.slot for row in rows for part in row.shape if part.placeholder)
    shown = Counter(part.slot for row in rows for part in language.kinds(row.template, row.shape))
    shares = {slot: count / uses[slot] for slot, count in shown.items() if count > 1}
    return {slot: share for slot, share in shares.items() if share >= _MIN_KIND}


def _namings(described: list[Description], rows: Sequence[Aligned]) -> dict[str, str]:
    """Finds the slots whose values the rows describe as things, and the usual words around each."""
    namings: dict[str, Counter[str]] = defaultdict(Counter)
    for description in described:
        namings[description.topic][description.naming] += 1
    worded = Counter[str]()  # "your £5 deposit" is an amount, and no thing
    for row in yield_to_requests(rows):
        quoted = [part for part in row.shape if part.placeholder]
        for part, value in zip(quoted, row.values, strict=True) if len(quoted) == len(row.values) else ():
            worded[part.slot] += 1 if value[:1].isalpha() else -1
    things = (slot for slot in namings if namings[slot].total() >= _MIN_SUBJECTS and worded[slot] > 0)
    return {"name": "{}", "title": "{}"} | {
        slot: namings[slot].most_common(1)[0][0] for slot in things if slot
    }


def _under(frame: Frame, items: Sequence[Part]) -> Frame:
    """Gives the frame for the same items under another intent."""
    predicate = frame.clause.predicate
    for old, new in zip(frame.items, items, strict=True):
        before, after = (part.placeholder or as_quoted(part).placeholder for part in (old, new))
        predicate = predicate.replace(before, after)
    return Frame(frame.clause._replace(predicate=predicate), tuple(items))
