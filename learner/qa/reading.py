"""Trains the reader on a task's questions with their passages."""

from dataclasses import replace
from functools import partial

from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.qa.answerer import HEAD_STEPS, KEY_FILE, READER_FILE, Answerer
from everlearn.qa.example import QaExample
from everlearn.qa.features import Rows
from everlearn.qa.reader import Reader
from learner.mbpa.writing import without, write_memory
from learner.qa import heads
from learner.qa.audit import audit
from learner.qa.calibration import chosen_on_held_out, measured_on_memory
from learner.qa.evaluator import Candidate, case_scores, evaluate, scores
from learner.qa.heads import QaInput
from learner.qa.unanswerable import largest_safe_bias
from learner.training import TrainingResult
from memory_store.records import Exemplar

# Rows. The head's training reads them anyway, and the whole reader's does not.
_AUDITED, _AUDITED_BEFORE_TRAINING = 10_000, 200


def learn_to_read(inputs: QaInput) -> tuple[Answerer, TrainingResult[QaExample]]:
    """Writes the memory, trains the head or the whole reader, and calibrates on the held-out rows."""
    options, vectors, device = inputs.options, inputs.vectors, inputs.device
    adaptation = Adaptation.of(options, HEAD_STEPS[0])
    if inputs.parent:
        files = {name: inputs.parent[name] for name in (KEY_FILE, READER_FILE)}
        parent = Answerer.load(inputs.parent, device)
    else:
        files = {
            KEY_FILE: pretrained.download(options.question_backbone, "encoder"),
            READER_FILE: pretrained.download(options.backbone, "reader"),
        }
        keys, reader = (pretrained.load(files[name], device) for name in (KEY_FILE, READER_FILE))
        parent = Answerer.from_backbones(keys, reader, adaptation)
    exemplars, memory = write_memory(inputs, group_of=lambda _, domain: domain)
    if not inputs.uploaded_rows:
        return parent, _unchanged(inputs, parent, memory, files, exemplars)

    # A plain encoder has never learned to read, and its head alone can't make up for that.
    trains_reader = options.method == "mbpa" or not parent.reader.pretrained.has_head
    if trains_reader:
        files[READER_FILE] = heads.train_as_published(inputs, parent.reader, memory)
        reader = pretrained.load(files[READER_FILE], device)
        answerer = Answerer.from_backbones(parent.key_encoder.pretrained, reader, adaptation)
    else:
        answerer = replace(parent, head=heads.train_head(inputs, parent, memory), adaptation=adaptation)
    answerer = measured_on_memory(answerer, memory, vectors)
    audited = audit(inputs, parent.reader, _AUDITED_BEFORE_TRAINING if trains_reader else _AUDITED)
    answerer.episodes(memory, vectors)  # a server must find the memory encoded

    held_out = inputs.held_out_rows
    old = Candidate(parent, without(inputs.parent_memory, held_out), _served_steps(parent))
    new = Candidate(answerer, without(memory, held_out), [None, *HEAD_STEPS])
    run = partial(evaluate, vectors=vectors, on_progress=inputs.on_progress)
    before, after = (
        run([old], held_out) + run([new], held_out) if trains_reader else run([old, new], held_out)
    )
    safe_bias = _safe_bias(inputs, answerer.reader, parent)
    answerer = replace(answerer, calibration=replace(answerer.calibration, safe_bias=safe_bias))
    answerer = chosen_on_held_out(answerer, after, held_out, min(safe_bias or 0, options.answer_bias))
    # Cases get the served memory.
    [on_cases] = run([Candidate(answerer, memory, _served_steps(answerer))], inputs.cases)

    return answerer, TrainingResult(
        files=files | answerer.save_learned(),
        exemplars=exemplars,
        before=lambda rows, _: scores(parent, before, rows),
        after=lambda rows, domain: (
            scores(answerer, after, rows) if domain else case_scores(answerer, on_cases, rows[0])
        ),
        training={
            "method": "mbpa" if trains_reader else "auto",
            "rows": len(inputs.uploaded_rows),
            "memory": len(memory),
            "adaptation_step": answerer.adaptation.head_step,
            "answer_bias": answerer.calibration.answer_bias,
        },
        notes=[] if trains_reader else _notes(inputs),
        audit=audited,
    )


def _served_steps(answerer: Answerer) -> list[float | None]:
    """Gives the steps that a request can get: none, and the version's own."""
    return list({None, answerer.adaptation.head_step or None})


def _safe_bias(inputs: QaInput, reader: Reader, parent: Answerer) -> float | None:
    """One bias serves all domains, so the earlier ones' limit holds too, unless this task lifts it."""
    if not inputs.held_out_rows:  # then no bias is used
        return None
    own, earlier = largest_safe_bias(inputs, reader), parent.calibration.safe_bias
    return own if earlier is None or inputs.options.no_answer_loss >= 100 else min(own, earlier)


def _unchanged(
    inputs: QaInput, answerer: Answerer, memory: Rows, files: dict[str, bytes], exemplars: list[Exemplar]
) -> TrainingResult[QaExample]:
    """Passes the reader on as it is, for a task of documents or FAQs, and reads no held-out row again."""
    if memory:
        answerer.episodes(memory, inputs.vectors)
    candidate = Candidate(answerer, memory, _served_steps(answerer))
    [on_cases] = evaluate([candidate], inputs.cases, inputs.vectors, inputs.on_progress)
    return TrainingResult(
        files=files | answerer.save_learned(),
        exemplars=exemplars,
        before=None,
        after=lambda rows, _: case_scores(answerer, on_cases, rows[0]),
        training={},
        keeps_scores=True,
    )


def _notes(inputs: QaInput) -> list[str]:
    count = sum(not row.example.answers for row in inputs.new_rows)
    effect = "They don't train the head; held-out ones set how readily it answers"
    return [f"rows with no answer: {count}. {effect}"] if count else []
