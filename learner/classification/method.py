"""One classification task."""

from collections import defaultdict
from collections.abc import Iterator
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
from everlearn.core.episodes import Vectors
from everlearn.core.reports import Progress, Scores
from everlearn.core.text import folded
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.encoder import Encoder
from learner.classification import heads, tuning
from learner.classification.calibration import MIN_ROWS, calibrated, with_step
from learner.classification.evaluator import Evaluator
from learner.classification.heads import ClassificationInput
from learner.classification.states import MiddleStates
from learner.mbpa.writing import distinct_rows, write_memory
from learner.training import Scorer, TrainingResult

_ODDITIES_LISTED = 10


def learn(inputs: ClassificationInput) -> TrainingResult[ClassificationExample]:
    options, vectors = inputs.options, inputs.vectors
    parent = (
        Classifier.load(inputs.parent, inputs.device).renamed(inputs.renamings) if inputs.parent else None
    )
    if inputs.parent:
        files = {name: inputs.parent[name] for name in (KEY_FILE, TASK_FILE) if name in inputs.parent}
    else:
        files = {KEY_FILE: pretrained.download(options.backbone, "encoder")}
    keys = parent.keys if parent else Encoder(pretrained.load(files[KEY_FILE], inputs.device))
    exemplars, memory = write_memory(inputs, group_of=lambda example, _: example.label)

    if options.method == "mbpa":
        trained, head = heads.train_as_published(inputs, keys, parent, memory)
        files[TASK_FILE] = trained.pretrained.save()
        states = MiddleStates(Encoder(pretrained.load(files[TASK_FILE], inputs.device)), inputs.on_progress)
    else:
        states = MiddleStates(parent.encoder if parent else keys, inputs.on_progress)
        pooled_rows(states.encoder, inputs.new_rows + inputs.held_out_rows, vectors, states.offer)
        head, dropped = heads.refit(inputs, states.encoder, memory)
        files |= dropped.save()
    specialists = parent.specialists if parent and parent.encoder is states.encoder else ()
    adaptation = Adaptation.of(options, HEAD_STEPS[0])
    classifier = _measured_on_memory(Classifier(keys, states.encoder, head, adaptation), memory, vectors)

    inputs.on_progress(Progress(stage="calibrating"))
    exam = cache(partial(Evaluator, classifier, memory, inputs.held_out_rows, vectors, states))
    if len(inputs.held_out_rows) >= MIN_ROWS:
        if options.method == "auto":
            classifier = _with_specialists(
                replace(classifier, specialists=specialists), inputs, memory, exam(), states
            )
        classifier = calibrated(with_step(classifier, exam()), exam())
    elif inputs.held_out_rows:
        classifier = with_step(classifier, exam())

    case_exam = cache(partial(Evaluator, classifier, memory, inputs.cases, vectors, states))
    held_out_ids = {row.id for row in inputs.held_out_rows}

    def after(rows: Rows, _: str) -> Scores:
        are_held_out = all(row.id in held_out_ids for row in rows)
        return (exam() if are_held_out else case_exam()).scores(classifier, rows)

    return TrainingResult(
        files=files | classifier.save_learned(),
        exemplars=exemplars,
        before=_scorer(parent, inputs, states) if parent and inputs.parent_memory else None,
        after=after,
        training={
            "method": options.method,
            "rows": len(inputs.new_rows),
            "labels": len(head.labels),
            "memory": len(memory),
            "adaptation_step": classifier.adaptation.head_step,
            "tuned_labels": [label for specialist in classifier.specialists for label in specialist.labels],
        },
        notes=list(_oddities(inputs.new_rows, memory)),
    )


def _measured_on_memory(classifier: Classifier, memory: Rows, vectors: Vectors) -> Classifier:
    """Encodes all that a server will need, and sets the figures that held-out rows may then improve on."""
    pooled = pooled_rows(classifier.encoder, memory, vectors)
    keyed = pooled if classifier.keys is classifier.encoder else pooled_rows(classifier.keys, memory, vectors)
    features, keys = classifier.head.features(pooled[:: len(memory) // 2000 + 1]), key_of(keyed)
    return replace(classifier, calibration=calibration_from_memory(features @ classifier.head.weight.T, keys))


def _with_specialists(
    classifier: Classifier, inputs: ClassificationInput, memory: Rows, exam: Evaluator, states: MiddleStates
) -> Classifier:
    step = with_step(replace(classifier, specialists=()), exam).adaptation.head_step
    specialists = tuning.weighed(classifier.specialists, exam, step)
    for domain in inputs.domains:
        places = exam.places_of(domain.held_out)
        if domain.new and len(places) >= MIN_ROWS:
            accuracy = 100 * exam.right(step, specialists)[places].mean().item()
            if accuracy < inputs.options.tune_below:
                specialists = tuning.with_tuning(
                    specialists, domain.new, memory, exam, step, states, inputs.on_progress
                )
    return replace(classifier, specialists=tuple(specialists))


def _scorer(
    parent: Classifier, inputs: ClassificationInput, states: MiddleStates
) -> Scorer[ClassificationExample]:
    own_states = (
        states if states.encoder is parent.encoder else MiddleStates(parent.encoder, inputs.on_progress)
    )
    exam = cache(
        partial(Evaluator, parent, inputs.parent_memory, inputs.held_out_rows, inputs.vectors, own_states)
    )
    return lambda rows, _: exam().scores(parent, rows)


def _oddities(new: Rows, memory: Rows) -> Iterator[str]:
    """By the rows' ids: a report outlives the rows, and must not keep their text."""
    by_text = defaultdict(list)
    for row in distinct_rows(list(new), list(memory)):
        by_text[folded(row.example.text)].append(row)
    if len(labels := {row.example.label for rows in by_text.values() for row in rows}) == 1:
        yield f"there is only one label, {labels.pop()!r}, so every text gets it; add another"
    texts = dict.fromkeys(folded(row.example.text) for row in new)
    clashes = [by_text[text] for text in texts if len({row.example.label for row in by_text[text]}) > 1]
    if clashes:
        yield f"texts with more than one label: {len(clashes)}"
    for rows in clashes[:_ODDITIES_LISTED]:
        yield "one text is " + " and ".join(f"{row.example.label!r} in example {row.id}" for row in rows[:4])
