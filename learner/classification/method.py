"""Trains one classification task."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from everlearn.classification.classifier import (
    HEAD_STEPS,
    KEY_FILE,
    TASK_FILE,
    Classifier,
    Rows,
    key_of,
    pooled_rows,
    texts_of,
)
from everlearn.classification.example import ClassificationExample
from everlearn.classification.head import Head
from everlearn.classification.scope import calibration_from_memory
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Vectors
from everlearn.core.examples import Row
from everlearn.core.reports import Progress
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.encoder import Encoder
from learner.classification import heads, tuning
from learner.classification.audit import audit
from learner.classification.calibration import with_scope, with_temperatures
from learner.classification.evaluator import Evaluator, Fold
from learner.classification.folds import first_folds, stratified_folds
from learner.classification.heads import ClassificationInput
from learner.classification.states import KeptVectors, MiddleStates
from learner.mbpa.calibration import MIN_ROWS
from learner.mbpa.writing import without, write_memory
from learner.training import Scorer, TrainingResult
from memory_store.records import Exemplar


def learn(inputs: ClassificationInput) -> TrainingResult[ClassificationExample]:
    """Writes the memory, trains a head, and calibrates it on rows that other fits of it have not seen."""
    inputs = replace(inputs, vectors=KeptVectors(inputs.vectors))
    exemplars, memory = write_memory(inputs, group_of=lambda example, _: example.label)
    train = partial(_train, inputs, exemplars, memory)
    if inputs.options.method == "mbpa" or TASK_FILE in (inputs.parent or ()):
        return train([inputs.held_out_rows] if inputs.held_out_rows else [])  # it has seen all the others
    rows = heads.fitted_rows(inputs, memory)
    folds = stratified_folds(rows, inputs.held_out_rows)
    some = first_folds(folds, len(rows), len(inputs.uploaded_rows))
    result = train(some)
    return (
        train(folds)
        if len(some) < len(folds)
        and _may_lose_a_label(result, inputs.known_among(rows), len(inputs.uploaded_rows))
        else result
    )


def _may_lose_a_label(result: TrainingResult[ClassificationExample], known: Rows, uploaded: int) -> bool:
    """A fold has too few rows of one label to prove its loss, but enough to hint at it."""
    losses = defaultdict(list)
    for row in known:
        if result.before and row.id in (result.scored_ids or ()):
            then, now = (scorer([row], "known")["accuracy"] or 0 for scorer in (result.before, result.after))
            losses[row.example.label].append(then - now)
    sizes = Counter(row.example.label for row in known)
    return any(
        # One lost row is mostly noise, unless the task has the rows to outvote that label.
        sum(of_label) >= 100 * max(1 if uploaded > sizes[label] else 2, len(of_label) / 3)
        for label, of_label in losses.items()
    )


def _train(
    inputs: ClassificationInput,
    exemplars: list[Exemplar],
    memory: list[Row[ClassificationExample]],
    folds: list[Rows],
) -> TrainingResult[ClassificationExample]:
    options, vectors, device = inputs.options, inputs.vectors, inputs.device
    if inputs.parent:
        parent = Classifier.load(inputs.parent, device).renamed(inputs.edits)
        files = {name: inputs.parent[name] for name in (KEY_FILE, TASK_FILE) if name in inputs.parent}
        key_encoder = parent.key_encoder
    else:
        parent = None
        files = {KEY_FILE: pretrained.download(options.backbone, "encoder")}
        key_encoder = Encoder(pretrained.load(files[KEY_FILE], device))

    if options.method == "mbpa":
        trained, head = heads.train_as_published(inputs, key_encoder, _unleaked(parent, inputs), memory)
        files[TASK_FILE] = trained.pretrained.save()
        states = MiddleStates(Encoder(pretrained.load(files[TASK_FILE], device)), inputs.on_progress)
        fold_heads = [head] * len(folds)
    else:
        states = MiddleStates(parent.encoder if parent else key_encoder, inputs.on_progress)
        pooled_rows(states.encoder, inputs.uploaded_rows + inputs.held_out_rows, vectors, states.offer)
        head, fold_heads, dropped = heads.refit(inputs, states.encoder, memory, folds, parent)
        files |= dropped.save()
    classifier = Classifier(key_encoder, states.encoder, head, Adaptation.of(options, HEAD_STEPS[0]))
    classifier = _measured_on_memory(classifier, memory, vectors)

    inputs.on_progress(Progress(stage="calibrating"))
    scored, before, on_folds = set[int](), None, None
    if evaluator := _evaluator(classifier, fold_heads, memory, folds, vectors, states):
        classifier, evaluator = _tuned(classifier, parent, inputs, memory, evaluator, states)
        scored, on_folds = {row.id for row in evaluator.rows}, evaluator.scorer(classifier)
        before = _parent_scorer(parent, inputs, folds, scored, states) if parent else None

    @cache
    def on_cases() -> Scorer[ClassificationExample]:
        """Cases get the served classifier, and have no say in the choices above."""
        return Evaluator([Fold(classifier, memory, inputs.cases)], vectors, states).scorer(classifier)

    inputs.on_progress(Progress(stage="checking the rows"))
    audited = audit(inputs, key_encoder, memory)
    labels = {row.example.label for row in memory}
    lone = f"there is only one label, {min(labels)!r}, so every text gets it; add another"
    return TrainingResult(
        files=files | classifier.save_learned(),
        exemplars=exemplars,
        before=before,
        after=lambda rows, domain: (on_folds if on_folds and domain else on_cases())(rows, domain),
        training={
            "method": options.method,
            "rows": len(inputs.uploaded_rows),
            "labels": len(head.labels),
            "memory": len(memory),
            "adaptation_step": classifier.adaptation.head_step,
            "tuned_labels": [label for specialist in classifier.specialists for label in specialist.labels],
        },
        notes=[lone] if len(labels) == 1 and not any(row.example.entities for row in memory) else [],
        audit=audited if on_folds else replace(audited, floors=[]),
        scored_ids=scored,
    )


def _unleaked(parent: Classifier | None, inputs: ClassificationInput) -> Classifier | None:
    """Gives the classifier to train further. A head that `auto` fitted has seen the held-out rows."""
    if (
        parent
        and parent.encoder is parent.key_encoder
        and without(inputs.parent_memory, inputs.held_out_rows)
    ):
        return replace(parent, head=heads.refit_parent(inputs, parent, [inputs.held_out_rows])[0])
    return parent


def _evaluator(
    classifier: Classifier,
    fold_heads: list[Head],
    memory: Rows,
    folds: list[Rows],
    vectors: Vectors,
    states: MiddleStates,
) -> Evaluator | None:
    parts = [
        Fold(replace(classifier, head=head), without(memory, rows), rows)
        for head, rows in zip(fold_heads, folds, strict=True)
    ]
    return Evaluator(parts, vectors, states) if parts and all(part.memory for part in parts) else None


def _tuned(
    classifier: Classifier,
    parent: Classifier | None,
    inputs: ClassificationInput,
    memory: Rows,
    evaluator: Evaluator,
    states: MiddleStates,
) -> tuple[Classifier, Evaluator]:
    """Chooses the specialists, the step and the calibration. Also gives the rows that no specialist saw."""
    classifier = with_scope(classifier, evaluator)
    inherited = parent.specialists if parent else ()
    held_out = evaluator.only(lambda row: row.held_out)
    if len(held_out.rows) >= MIN_ROWS and inputs.options.method == "auto":
        specialists = _specialists(inherited, inputs, memory, held_out, states)
        classifier = replace(classifier, specialists=tuple(specialists))
    seen = {label for specialist in (*inherited, *classifier.specialists) for label in specialist.labels}
    evaluator = evaluator.only(lambda row: row.held_out or row.example.label not in seen)
    if evaluator.rows:
        step = evaluator.harmless_step(classifier.specialists)
        classifier = replace(classifier, adaptation=replace(classifier.adaptation, head_step=step))
    if len(evaluator.rows) >= MIN_ROWS:
        classifier = with_temperatures(classifier, evaluator)
    return classifier, evaluator


def _measured_on_memory(classifier: Classifier, memory: Rows, vectors: Vectors) -> Classifier:
    """Encodes all that a server will need, and sets the figures that held-out rows may then improve on."""
    pooled = pooled_rows(classifier.encoder, memory, vectors)
    is_shared = classifier.key_encoder is classifier.encoder
    keys = key_of(pooled if is_shared else pooled_rows(classifier.key_encoder, memory, vectors))
    sample = slice(None, None, len(memory) // 2000 + 1)
    logits = classifier.head.logits(pooled[sample], texts_of(memory[sample]))
    return replace(classifier, calibration=calibration_from_memory(logits, keys))


def _specialists(
    inherited: Sequence[Specialist],
    inputs: ClassificationInput,
    memory: Rows,
    evaluator: Evaluator,
    states: MiddleStates,
) -> list[Specialist]:
    """Keeps the inherited specialists that still help, and tunes one for each new domain that does badly."""
    step = evaluator.harmless_step(())
    specialists = tuning.with_best_shares(inherited, evaluator, step)
    for domain in inputs.domains:
        can_tune = domain.new and len(domain.held_out) >= MIN_ROWS
        if can_tune and evaluator.accuracy(step, specialists, domain.held_out) < inputs.options.tune_below:
            specialists = tuning.with_tuning(specialists, domain.new, memory, evaluator, step, states)
    return specialists


def _parent_scorer(
    parent: Classifier, inputs: ClassificationInput, folds: list[Rows], scored: set[int], states: MiddleStates
) -> Scorer[ClassificationExample] | None:
    if not all(without(inputs.parent_memory, fold) for fold in folds):
        return None
    if states.encoder is not parent.encoder:
        states = MiddleStates(parent.encoder, inputs.on_progress)
    is_trained = inputs.options.method == "mbpa" and parent.encoder is not parent.key_encoder
    fold_heads = [parent.head] * len(folds) if is_trained else heads.refit_parent(inputs, parent, folds)
    evaluator = _evaluator(parent, fold_heads, inputs.parent_memory, folds, inputs.vectors, states)
    return evaluator.only(lambda row: row.id in scored).scorer(parent) if evaluator else None
