"""Trains one question-answering task."""

from dataclasses import replace
from functools import partial

from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.qa.answerer import HEAD_STEPS, KEY_FILE, READER_FILE, Answerer
from everlearn.qa.example import QaExample
from learner.mbpa.writing import without, write_memory
from learner.qa import heads
from learner.qa.audit import audit
from learner.qa.calibration import chosen_on_held_out, measured_on_memory
from learner.qa.evaluator import Candidate, evaluate, scores
from learner.qa.heads import QaInput
from learner.training import TrainingResult

# Rows. The head's training reads them anyway, and the whole reader's does not.
_AUDITED, _AUDITED_BEFORE_TRAINING = 10_000, 200


def learn(inputs: QaInput) -> TrainingResult[QaExample]:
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
    old = Candidate(
        parent, without(inputs.parent_memory, held_out), list({None, parent.adaptation.head_step or None})
    )
    new = Candidate(answerer, without(memory, held_out), [None, *HEAD_STEPS])
    run = partial(evaluate, vectors=vectors, on_progress=inputs.on_progress)
    before, after = (
        run([old], held_out) + run([new], held_out) if trains_reader else run([old, new], held_out)
    )
    answerer = chosen_on_held_out(answerer, after, held_out, options.answer_bias)
    # Cases get the served memory.
    [on_cases] = run(
        [Candidate(answerer, memory, list({None, answerer.adaptation.head_step or None}))], inputs.cases
    )

    return TrainingResult(
        files=files | answerer.save_learned(),
        exemplars=exemplars,
        before=lambda rows, _: scores(parent, before, rows),
        after=lambda rows, domain: scores(answerer, after if domain else on_cases, rows),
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


def _notes(inputs: QaInput) -> list[str]:
    count = sum(not row.example.answers for row in inputs.new_rows)
    effect = "They don't train the head; held-out ones set how readily it answers"
    return [f"rows with no answer: {count}. {effect}"] if count else []
