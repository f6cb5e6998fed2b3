"""Adds entities to a classification task: the tagger's files, its scores, and the gate's rules for it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from everlearn.classification.classifier import KEY_FILE, Rows, pooled_rows
from everlearn.classification.entities.scores import entity_scores
from everlearn.classification.entities.tagger import TAGGER_FILE, Tagger
from everlearn.classification.example import ClassificationExample
from everlearn.core.errors import excerpts
from everlearn.core.reports import Progress, Scores
from everlearn.nn import pretrained
from learner.classification.entities import objections
from learner.classification.entities.audit import audit, thrown_away
from learner.classification.entities.encoding import PassageEncoder
from learner.classification.entities.evaluator import Outcome, outcomes, scored_outcomes
from learner.classification.entities.fitting import Fits, bounded, fit
from learner.classification.entities.rows import EntityRows, spans_by_entity
from learner.classification.heads import ClassificationInput
from learner.training import Audit, Scorer, TrainingResult

Result = TrainingResult[ClassificationExample]

_SCORED_FILE = "scored-tagger.safetensors"
_MANY_ROWS = 1_000
_FEW_SPANS = 5
_NAMES_LISTED = 8


def with_entities(learn: Callable[[ClassificationInput], Result], inputs: ClassificationInput) -> Result:
    """Trains a classifier with `learn`, and a tagger beside it if any row marks an entity."""
    encoder = _encoded_for_both(inputs)
    result = learn(inputs)
    rows, parent = EntityRows(inputs, list(result.exemplars)), _parent_fits(inputs)
    cases = [case for case in inputs.cases if case.example.entities is not None]
    if not (rows.classes or parent or cases):
        return result
    encoder = encoder or _encoder(inputs, inputs.parent or result.files)
    start = parent.scored if parent else None
    if parent and parent.served.rows_digest == rows.digest:
        fits: Fits | None = parent
    else:
        fits = fit(inputs, rows, start, encoder) if rows.classes else None
    scored, served = fits or (None, None)

    inputs.on_progress(Progress(stage="scoring entities"))
    after = scored_outcomes(scored, rows.memory, rows, encoder)
    before = scored_outcomes(start, inputs.parent_memory, rows, encoder) if parent else {}
    earlier = [(before[row.id], after[row.id]) for row in inputs.known_among(rows.scored) if parent]
    failures = objections.failed_cases(outcomes(served, rows.memory, cases, encoder))
    audited_ids = {row.id for row in inputs.audited_rows}
    brought = [row for row in rows.uploaded if row.id in audited_ids]
    audited = audit(brought, start, inputs.parent_memory, encoder)
    audited = replace(audited, reasons=[*audited.reasons, *thrown_away(inputs, rows.uploaded)])
    return replace(
        result,
        files=result.files | _files(fits),
        before=_with_scores(result.before, before) if result.before else None,
        after=_with_scores(result.after, after),
        training=result.training | {"entities": _by_entity(rows, after)},
        notes=[*result.notes, *_notes(rows, start)],
        audit=_joined(result.audit, audited, rows.memory),
        objections=lambda margin: [*result.objections(margin), *objections.falls(earlier, margin), *failures],
    )


def _encoded_for_both(inputs: ClassificationInput) -> PassageEncoder | None:
    """Encodes a large task's marked rows before the labels are learned, which then find them in the cache."""
    marked = [row for row in inputs.uploaded_rows if row.example.entities is not None]
    if len(marked) < _MANY_ROWS:
        return None
    encoder = _encoder(
        inputs, inputs.parent or {KEY_FILE: pretrained.download(inputs.options.backbone, "encoder")}
    )
    pooled_rows(encoder, bounded(marked), inputs.vectors)
    return encoder


def _encoder(inputs: ClassificationInput, files: Mapping[str, bytes]) -> PassageEncoder:
    return PassageEncoder(pretrained.load_file(files, KEY_FILE, inputs.device), inputs.on_progress)


def _parent_fits(inputs: ClassificationInput) -> Fits | None:
    if not inputs.parent or TAGGER_FILE not in inputs.parent:
        return None
    served = Tagger.load(inputs.parent[TAGGER_FILE], inputs.device)
    if _SCORED_FILE not in inputs.parent:
        return Fits(served, served)
    return Fits(Tagger.load(inputs.parent[_SCORED_FILE], inputs.device), served)


def _files(fits: Fits | None) -> dict[str, bytes]:
    if not fits:
        return {}
    scored = {} if fits.scored is fits.served else {_SCORED_FILE: fits.scored.save()}
    return {TAGGER_FILE: fits.served.save(), **scored}


def _with_scores(
    scorer: Scorer[ClassificationExample], scored: Mapping[int, Outcome]
) -> Scorer[ClassificationExample]:
    def score(rows: Rows, domain: str) -> Scores:
        own = [scored[row.id] for row in rows if row.id in scored]
        return scorer(rows, domain) | (entity_scores(own) if own else {})

    return score


def _by_entity(rows: EntityRows, scored: Mapping[int, Outcome]) -> dict[str, dict[str, float | None]]:
    """Gives each entity's count of marked spans, how many of them were scored, and its F1 on those."""
    table: dict[str, dict[str, float | None]] = {}
    for entity, spans in sorted(rows.entity_sizes.items()):
        own = [outcome.of([entity]) for outcome in scored.values()]
        count = sum(len(outcome.marked) for outcome in own)
        table[entity] = {
            "spans": spans,
            "scored": count,
            "f1": entity_scores(own)["entity_f1"] if count else None,
        }
    return table


def _notes(rows: EntityRows, parent: Tagger | None) -> Iterator[str]:
    sizes = rows.entity_sizes
    brought = spans_by_entity(rows.uploaded)
    learned = {name for names in rows.classes for name in names}
    unmarked = set[str]().union(*map(rows.unmarked_in, rows.uploaded))
    expected = {name for row in rows.uploaded for name in row.example.expecting}
    notes = {
        "no row in use marks {} any more, so the tagger no longer finds it": (
            parent.entities if parent else set()
        )
        - sizes.keys(),
        "there are too many entities, so the tagger leaves out the rarest: {}": sizes.keys() - learned,
        f"fewer than {_FEW_SPANS} spans mark {{}}, which is too few to find new values well": {
            name for name in brought if sizes[name] < _FEW_SPANS
        },
        "these rows are taken to say nothing of {}, which only other tasks with their labels mark": unmarked,
        "rows are `expecting` {}, which no row marks": expected - sizes.keys(),
    }
    for wording, names in notes.items():
        if names:
            yield wording.format(excerpts(sorted(names), _NAMES_LISTED))


def _joined(labels: Audit, spans: Audit, memory: Rows) -> Audit:
    """With one label there are no labels to judge, so the spans alone can show that the rows are sound."""
    has_one_label = len({row.example.label for row in memory}) == 1
    return replace(
        labels,
        reasons=[*labels.reasons, *spans.reasons],
        is_conclusive=labels.is_conclusive or (has_one_label and spans.is_conclusive),
        suspects=[*spans.suspects, *labels.suspects],
    )
