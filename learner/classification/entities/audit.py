"""Checks the spans that a task's rows mark: against the words' edges, chance, and the parent's tagger."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.tagger import Tagger
from everlearn.classification.example import ClassificationExample
from everlearn.classification.mentions import Mention
from everlearn.classification.words import word_spans, words_under
from everlearn.core.errors import excerpt
from everlearn.core.reports import Suspect, cite
from learner import chance
from learner.classification.entities.encoding import PassageEncoder
from learner.classification.entities.evaluator import Outcome, outcomes
from learner.classification.entities.rows import classes_in, spans_by_entity
from learner.classification.heads import ClassificationInput
from learner.training import Audit

_MAX_ROWS = 200
_MIN_CUT, _CUT_SHARE = 4, 0.3
_MIN_SPANS, _MIN_SPANS_FOR_NAMES = 20, 40
_MIN_LOST = 10
_MIN_SWAPPED = 3  # spans each way
_FEATURES = 128  # the states are projected to so many at random, which keeps a shuffle quick


def audit(uploaded: Rows, parent: Tagger | None, parent_memory: Rows, encoder: PassageEncoder) -> Audit:
    """Finds reasons to reject the rows, and the rows to look at."""
    marking = [row for row in uploaded if row.example.entities]
    cut = [(row, cuts[0]) for row in marking if (cuts := _cutting_words(row.example))]
    suspects = [
        Suspect(id=row.id, reason=f"its {excerpt(one.entity)} starts or ends inside a word")
        for row, one in cut
    ]
    if len(cut) >= max(_MIN_CUT, _CUT_SHARE * len(marking)):
        reason = (
            f"{len(cut)} of {len(marking)} rows with entities have a span that cuts a word, as in "
            f"{cite(*(row.id for row, _ in cut))}: check that 'start' counts from 0, and that 'end' is just "
            "past the last character"
        )
        return Audit([reason], suspects=suspects)
    if not marking:
        return Audit()

    sample = random.Random(0).sample(marking, min(len(marking), _MAX_ROWS))
    cited = cite(*(row.id for row in sample))
    states, classes = _words(sample, encoder)
    is_marked = classes > 0
    spans = int(is_marked.sum())
    beats_chance = spans > 0 and _beats_chance(states, classes)
    reasons = []
    if spans >= _MIN_SPANS and not beats_chance:
        reasons = [f"its entities' spans fit their texts no better than chance: check the offsets in {cited}"]
    elif _can_tell_names(classes[is_marked]) and not _beats_chance(states[is_marked], classes[is_marked]):
        reasons = [f"its entities' names fit their spans no better than chance: check the names in {cited}"]
    elif parent:
        reasons = list(_swaps(outcomes(parent, parent_memory, sample, encoder)))
    return Audit(reasons, is_conclusive=beats_chance, suspects=suspects)


def thrown_away(inputs: ClassificationInput, uploaded: Rows) -> Iterator[str]:
    """Finds the entities that lose most of their spans, since the task replaces or overrules their rows."""
    in_use = {row.id for domain in inputs.domains for row in domain.rows}
    gone = [row for row in inputs.parent_memory if row.id not in in_use and not row.taught_at]
    earlier = spans_by_entity(inputs.parent_memory)
    for entity, lost in sorted((spans_by_entity(gone) - spans_by_entity(uploaded)).items()):
        if lost >= _MIN_LOST and 2 * lost > earlier[entity]:
            yield (
                f"it takes {lost} of the {earlier[entity]} spans of the entity {excerpt(entity)} out of use: "
                "check that its rows mark it, or leave their 'entities' out to keep the earlier ones"
            )


def _cutting_words(example: ClassificationExample) -> list[Mention]:
    words = word_spans(example.text)
    starts, ends = {start for start, _ in words}, {end for _, end in words}
    return [one for one in example.entities or () if one.start not in starts or one.end not in ends]


def _words(rows: Rows, encoder: PassageEncoder) -> tuple[Tensor, Tensor]:
    """Gives each word's states beside its predecessor's, and the class of the span that it starts, or 0.

    A span's other words are left as 0, since neighbours are alike even in spans drawn at random.
    """
    numbers: dict[tuple[str, ...], int] = {}
    states, classes = [], []
    for row, passages in zip(rows, encoder.passages(rows), strict=True):
        for passage in passages[:1]:
            own = [0] * len(passage.words)
            for place, names in classes_in(row.example).items():
                if words := words_under(passage.words, *place):
                    own[words[0]] = numbers.setdefault(names, len(numbers) + 1)
            if len(own) > 1:  # a message of one word has no other place for its span
                centred = passage.states.float() - passage.states.float().mean(0)
                states.append(torch.cat([centred, functional.pad(centred[:-1], (0, 0, 1, 0)) / 2], 1))
                classes += own
    if not states:
        return torch.zeros(0, _FEATURES), torch.zeros(0, dtype=torch.long)
    projection = torch.randn(states[0].shape[1], _FEATURES, generator=torch.Generator().manual_seed(0))
    return functional.normalize(torch.cat(states) @ projection, dim=1), torch.tensor(classes)


def _beats_chance(states: Tensor, classes: Tensor) -> bool:
    """Tests whether the words that start spans of one class are more alike than any words are."""
    centred = states - states.mean(0)
    marked = classes.nonzero()[:, 0]
    members = functional.one_hot(classes[marked]).T.float()
    members /= members.sum(1, keepdim=True).clamp(min=1).sqrt()
    return chance.beats_chance(lambda order: (members @ centred[order[marked]]).square().sum(), len(classes))


def _can_tell_names(classes: Tensor) -> bool:
    """Only spans that have a peer, outside the commonest class, can show that names are not random."""
    sizes = Counter(classes.tolist()).most_common()[1:]
    return sum(size for _, size in sizes if size > 1) >= _MIN_SPANS_FOR_NAMES


def _swaps(by_parent: Mapping[int, Outcome]) -> Iterator[str]:
    """Finds two entities whose spans the parent mostly gives each other's name."""
    taken_for = defaultdict(list)
    sizes = Counter(place[2] for outcome in by_parent.values() for place in outcome.marked)
    for row_id, (marked, found) in by_parent.items():
        for *place, entity in marked - found:
            for *_, other in (one for one in found - marked if list(one[:2]) == place):
                taken_for[entity, other].append(row_id)
    mostly = {pair for pair, ids in taken_for.items() if len(ids) >= max(_MIN_SWAPPED, sizes[pair[0]] / 2)}
    for one, other in sorted(mostly):
        if one < other and (other, one) in mostly:
            yield (
                f"the entities {excerpt(one)} and {excerpt(other)} seem to be swapped, since the earlier "
                f"rows have them the other way round: check {cite(*taken_for[one, other])}"
            )
