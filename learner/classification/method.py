"""Trains one classification task."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
)
from everlearn.classification.example import ClassificationExample
from everlearn.classification.scope import calibration_from_memory
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Vectors
from everlearn.core.reports import Progress, Scores
from everlearn.core.text import folded
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.encoder import Encoder
from learner.classification import heads, tuning
from learner.classification.calibration import calibrated
from learner.classification.evaluator import Evaluator
from learner.classification.heads import ClassificationInput
from learner.classification.states import MiddleStates
from learner.mbpa.calibration import MIN_ROWS
from learner.mbpa.writing import distinct_rows, write_memory
from learner.training import Scorer, TrainingResult

_CLASHES_LISTED = 10


def learn(inputs: ClassificationInput) -> TrainingResult[ClassificationExample]:
    """Writes the memory, trains a head, and calibrates it on the held-out rows."""
    options, vectors, device = inputs.options, inputs.vectors, inputs.device
    if inputs.parent:
        parent = Classifier.load(inputs.parent, device).renamed(inputs.edits)
        files = {name: inputs.parent[name] for name in (KEY_FILE, TASK_FILE) if name in inputs.parent}
        key_encoder = parent.key_encoder
    else:
        parent = None
        files = {KEY_FILE: pretrained.download(options.backbone, "encoder")}
        key_encoder = Encoder(pretrained.load(files[KEY_FILE], device))
    exemplars, memory = write_memory(inputs, group_of=lambda example, _: example.label)

    if options.method == "mbpa":
        trained, head = heads.train_as_published(inputs, key_encoder, parent, memory)
        files[TASK_FILE] = trained.pretrained.save()
        states = MiddleStates(Encoder(pretrained.load(files[TASK_FILE], device)), inputs.on_progress)
    else:
        states = MiddleStates(parent.encoder if parent else key_encoder, inputs.on_progress)
        pooled_rows(states.encoder, inputs.new_rows + inputs.held_out_rows, vectors, states.offer)
        head, dropped = heads.refit(inputs, states.encoder, memory)
        files |= dropped.save()
    classifier = Classifier(key_encoder, states.encoder, head, Adaptation.of(options, HEAD_STEPS[0]))
    classifier = _measured_on_memory(classifier, memory, vectors)

    inputs.on_progress(Progress(stage="calibrating"))
    on_held_out = cache(partial(Evaluator, classifier, memory, inputs.held_out_rows, vectors, states))
    can_calibrate = len(inputs.held_out_rows) >= MIN_ROWS
    if can_calibrate and options.method == "auto":
        inherited = parent.specialists if parent else ()
        specialists = _specialists(inherited, inputs, memory, on_held_out(), states)
        classifier = replace(classifier, specialists=tuple(specialists))
    if inputs.held_out_rows:
        step = on_held_out().harmless_step(classifier.specialists)
        classifier = replace(classifier, adaptation=replace(classifier.adaptation, head_step=step))
    if can_calibrate:
        classifier = calibrated(classifier, on_held_out())

    # Cases have an evaluator of their own, so that they have no say in the choices above.
    on_cases = cache(partial(Evaluator, classifier, memory, inputs.cases, vectors, states))
    held_out_ids = {row.id for row in inputs.held_out_rows}

    def after(rows: Rows, _: str) -> Scores:
        evaluator = on_held_out if all(row.id in held_out_ids for row in rows) else on_cases
        return evaluator().scores(classifier, rows)

    return TrainingResult(
        files=files | classifier.save_learned(),
        exemplars=exemplars,
        before=_parent_scorer(parent, inputs, states) if parent and inputs.parent_memory else None,
        after=after,
        training={
            "method": options.method,
            "rows": len(inputs.new_rows),
            "labels": len(head.labels),
            "memory": len(memory),
            "adaptation_step": classifier.adaptation.head_step,
            "tuned_labels": [label for specialist in classifier.specialists for label in specialist.labels],
        },
        notes=list(_label_warnings(inputs.new_rows, memory)),
    )


def _measured_on_memory(classifier: Classifier, memory: Rows, vectors: Vectors) -> Classifier:
    """Encodes all that a server will need, and sets the figures that held-out rows may then improve on."""
    pooled = pooled_rows(classifier.encoder, memory, vectors)
    is_shared = classifier.key_encoder is classifier.encoder
    keys = key_of(pooled if is_shared else pooled_rows(classifier.key_encoder, memory, vectors))
    logits = classifier.head.logits(pooled[:: len(memory) // 2000 + 1])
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
    parent: Classifier, inputs: ClassificationInput, states: MiddleStates
) -> Scorer[ClassificationExample]:
    if states.encoder is not parent.encoder:
        states = MiddleStates(parent.encoder, inputs.on_progress)
    memory = inputs.parent_memory
    evaluator = cache(partial(Evaluator, parent, memory, inputs.held_out_rows, inputs.vectors, states))
    return lambda rows, _: evaluator().scores(parent, rows)


def _label_warnings(new: Rows, memory: Rows) -> Iterator[str]:
    """Warns of a lone label, and of texts with two. It names rows by id, since a report outlives them."""
    by_text = defaultdict(list)
    for row in distinct_rows(new, memory):
        by_text[folded(row.example.text)].append(row)
    labels = {row.example.label for row in (*new, *memory)}
    if len(labels) == 1:
        yield f"there is only one label, {labels.pop()!r}, so every text gets it; add another"
    texts = dict.fromkeys(folded(row.example.text) for row in new)
    clashes = [by_text[text] for text in texts if len({row.example.label for row in by_text[text]}) > 1]
    if clashes:
        yield f"texts with more than one label: {len(clashes)}"
    for rows in clashes[:_CLASHES_LISTED]:
        yield "one text is " + " and ".join(f"{row.example.label!r} in example {row.id}" for row in rows[:4])
