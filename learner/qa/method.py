"""Learns one question-answering task: its documents and FAQs, and its rows for the reader."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from everlearn.core.examples import Row
from everlearn.core.reports import Scores, cite
from everlearn.qa.answerer import Answerer
from everlearn.qa.judges import Judges
from everlearn.qa.library import Library, points_into_documents, text_of, vectors_of
from everlearn.qa.lookup import Lookup
from everlearn.qa.metrics import holds_answer
from everlearn.qa.prediction import read_alone
from learner.qa.heads import QaInput
from learner.qa.reading import learn_to_read
from learner.qa.references import audit_entries, is_reference, next_references, without_references
from learner.training import TrainingResult
from memory_store.index import KeyIndex


def learn(inputs: QaInput) -> TrainingResult[Any]:
    """Trains the reader if the task has rows for it, and encodes the references."""
    answerer, result = learn_to_read(without_references(inputs))
    references, entries = next_references(inputs), audit_entries(inputs)
    pointers = [row for row in inputs.parent_memory if points_into_documents(row)]
    rows = [
        *references.rows,
        *(row for row in inputs.parent_memory if row.taught_at and not is_reference(row)),
    ]
    vectors_of(answerer.key_encoder, rows, inputs.vectors)  # a server must find them encoded

    notes, passed = references.notes, set()
    if pointers or any(map(is_reference, inputs.cases)):
        library = _library(inputs, answerer, rows, references.ids_by_task_name())
        lapsed = set(library.lapsed())
        lapsed -= set(_library(inputs, answerer, inputs.parent_memory).lapsed() if lapsed else ())
        if lapsed:
            notes = [*notes, f"taught answers lapse, since their words are gone: {cite(*sorted(lapsed))}"]
        judges = Judges(inputs.settings, inputs.device)
        lookup = Lookup(library, answerer.key_encoder, judges, read_alone(answerer.reader))
        passed = {case.id for case in inputs.cases if is_reference(case) and _passes(lookup, case)}

    def after(scored: Sequence[Row[Any]], domain: str) -> Scores:
        return (
            {"f1": 100.0 * (scored[0].id in passed)}
            if is_reference(scored[0])
            else result.after(scored, domain)
        )

    audit = replace(
        result.audit,
        reasons=[*result.audit.reasons, *entries.reasons],
        is_conclusive=result.audit.is_conclusive or entries.is_conclusive,
    )
    return replace(
        result,
        exemplars=[*result.exemplars, *references.exemplars],
        after=after,
        training=result.training | references.counts(),
        notes=[*result.notes, *notes],
        audit=audit,
    )


def _library(
    inputs: QaInput, answerer: Answerer, rows: Sequence[Row[Any]], tasks: dict[str, set[int]] | None = None
) -> Library:
    library = Library(KeyIndex, tasks)
    library.change((), rows, answerer.key_encoder, inputs.vectors)
    return library


def _passes(lookup: Lookup, case: Row[Any]) -> bool:
    """A case with no passage passes if the reply's sentence holds its answer, and the two overlap."""
    outcome = lookup.answer(case.example.question)
    if outcome.no_answer:
        return False
    _, source, start, end = found = outcome.answers[0]
    given, wanted = text_of(source)[start:end], case.example.answer
    overlaps = holds_answer(given, wanted) or holds_answer(wanted, given)
    return overlaps and holds_answer(found.sentence, wanted)
