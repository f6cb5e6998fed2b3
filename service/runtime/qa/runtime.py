"""`/answer`: reads the request's passage, adapted on its neighbours, or else searches the model's own."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from everlearn.core.examples import Row
from everlearn.core.options import MbpaOptions
from everlearn.core.wire.inference import Answer, Neighbour
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.pretrained import default_backbone
from everlearn.qa.answerer import HEAD_STEPS, Answerer
from everlearn.qa.example import QaExample
from everlearn.qa.features import encode_queries
from everlearn.qa.judges import Judges
from everlearn.qa.library import Library
from everlearn.qa.lookup import Lookup, Outcome
from everlearn.qa.messages import in_usual_case, is_short, wordings_for
from everlearn.qa.prediction import SearchResult, answer_questions, query_heads, search, with_answer
from memory_store.index import KeyIndex
from memory_store.memory import Update
from memory_store.records import UncertainRequest
from memory_store.references import ids_by_task_name
from service.runtime.context import RuntimeContext
from service.runtime.episodic import EpisodicRuntime, Query, neighbours_to_show
from service.runtime.qa.replies import answer_of, quotation, quotation_of
from service.runtime.qa.request import Search
from service.runtime.review_writer import ForReview
from service.runtime.turns import Check

_BYTES_IN_A_BATCH = 2_400  # in scripts other than Latin, tokens follow bytes more than characters
_QUESTION_CHARS_READ = 400
_SEARCH_SHARE = 0.5  # of a batch: it reads one passage, or a few
_REVIEW_DISTANCE = 0.7  # so that only near paraphrases are grouped, since one answer settles a group


class Unanswered(Answer, ForReview):
    """A reply that also carries the question's entry for the review queue."""


class QaRuntime(EpisodicRuntime[Answerer, QaExample]):
    def __init__(self, context: RuntimeContext) -> None:
        super().__init__(context)
        files = context.files()
        self._answerer = Answerer.load(files, context.device) if files else None
        self._judges = Judges(context.settings, context.device)
        self.library = Library(KeyIndex)
        self.catch_up(context.model.memory_revision)
        if self._network:
            self.predict([Query(QaExample("Is it warm?", "It is warm.", ()), 1, False, "head")], lambda: None)

    def _network_for(self, update: Update) -> Answerer:
        return self._loaded_answerer()

    def _loaded_answerer(self) -> Answerer:
        """Gives the reader. Version 0's is loaded on first use, since many servers never need one."""
        settings, device = self._context.settings, self._context.device
        self._answerer = self._answerer or Answerer.from_backbones(
            default_backbone(settings.question_backbone, "encoder", device),
            default_backbone(settings.reader_backbone, "reader", device),
            Adaptation.of(MbpaOptions(), HEAD_STEPS[0]),
        )
        return self._answerer

    def _episode_rows(self, update: Update, network: Answerer) -> list[Row[Any]]:
        """Hands the library its part of a change, and gives the rows that the reader adapts on."""
        library = self.library
        if update.changed is None:
            with self._context.store.database.read() as connection:
                tasks = ids_by_task_name(connection, self._context.model, self._context.number)
            library = Library(partial(KeyIndex, to_gpu=self._to_gpu, approximate_from=math.inf), tasks)
        library.change(update.changed or (), update.rows, network.key_encoder, self._vectors)
        if library.has_sources:
            _ = self._judges.reranker
        if library.has_sources and library.has_questions:
            _ = self._judges.entailment, self._judges.second_encoder  # or a request would wait
        self.library = library
        return [row for row in update.rows if isinstance(row.example, QaExample)]

    def batch_share(self, query: Query[QaExample]) -> float:
        question = query.example.question
        read = question[:_QUESTION_CHARS_READ] + query.example.context[:_BYTES_IN_A_BATCH]
        share = _SEARCH_SHARE if isinstance(query, Search) else (len(read.encode()) + 100) / _BYTES_IN_A_BATCH
        return share if is_short(question) else 3 * share  # several of its parts may be tried

    def predict(self, queries: Sequence[Query[QaExample]], check: Check) -> list[Answer]:
        read = iter(self._read([query for query in queries if not isinstance(query, Search)], check))
        return [self._search(query, check) if isinstance(query, Search) else next(read) for query in queries]

    def _read(self, queries: Sequence[Query[QaExample]], check: Check) -> list[Answer]:
        """Answers from the requests' own passages. With no answer, it tries the message's next part."""
        wordings = [wordings_for(query.example.question, query.example.context) for query in queries]
        replies: dict[int, Answer] = {}
        left = list(range(len(queries)))
        while left:
            tried = self._read_as([queries[at] for at in left], [wordings[at].pop(0) for at in left], check)
            replies |= {
                at: one for at, one in zip(left, tried, strict=True) if at not in replies or not one.no_answer
            }
            left = [at for at in left if wordings[at] and replies[at].no_answer and not replies[at].taught_by]
        return [replies[at] for at in range(len(queries))]

    def _read_as(
        self, queries: Sequence[Query[QaExample]], questions: Sequence[str], check: Check
    ) -> list[Answer]:
        answerer = self._loaded_answerer()
        examples = [
            QaExample(in_usual_case(question, query.example.context), query.example.context, ())
            for query, question in zip(queries, questions, strict=True)
        ]
        query_vectors = encode_queries(answerer.key_encoder, examples)
        _, retrieved, revision = self._retrieve(
            queries, answerer.key_of(query_vectors), answerer.adaptation.neighbours
        )
        modes = [query.adaptation for query in queries]
        predictions = answer_questions(answerer, examples, retrieved, modes, check)
        lookup = self._lookup(answerer, "none", check)

        replies = []
        for at, (query, found, prediction) in enumerate(zip(queries, retrieved, predictions, strict=True)):
            context = query.example.context
            taught_by = found.exact.id if found.exact and found.exact.taught_at else None
            vector = query_vectors[at].chunk(2)[0].float().numpy()
            if not found.exact and (taught := lookup.taught_for(examples[at], vector)):
                taught_by, prediction = taught[0], with_answer(taught[1], context, prediction)
            replies.append(
                answer_of(
                    [quotation(context, *span) for span in prediction.spans[: query.top_k]],
                    prediction.no_answer_score if prediction.no_answer else None,
                    truncated=questions[at] != query.example.question and not found.exact,
                    taught_by=taught_by,
                    neighbours=neighbours_to_show(query, found),
                    **self._context.reply_fields(revision),
                )
            )
        return replies

    def _search(self, query: Search, check: Check) -> Answer:
        fields = self._context.reply_fields(self.memory_revision)
        among = self.library.rows_of(query.tasks) if query.tasks else None
        if not self.library.has_sources:
            note = f"{self._context.model.name!r} has no documents or FAQs: upload some, or give a 'context'"
            return answer_of([], 1.0, notes=[note], **fields)
        answerer = self._loaded_answerer()
        outcome = self._lookup(answerer, query.adaptation, check).answer(
            query.example.question, among, query.top_k
        )
        reply = answer_of(
            list(map(quotation_of, outcome.answers)),
            1 - outcome.score if outcome.no_answer else None,
            truncated=outcome.question != query.example.question,
            taught_by=outcome.taught_by,
            lapsed=outcome.lapsed,
            notes=[
                f"taught example {one} has lapsed: its words are gone from the documents"
                for one in outcome.lapsed
            ],
            neighbours=_nearest(outcome) if query.explain else None,
            **fields,
        )
        if not (reply.no_answer and self._context.settings.review_size) or outcome.taught_by:
            return reply
        entry = UncertainRequest(
            model_id=self._context.model.id,
            text=outcome.question,
            scores={},
            out_of_scope=True,
            encoder=answerer.key_encoder.name,
            key=outcome.vector.astype("<f2").tobytes(),
            distance=_REVIEW_DISTANCE,
        )
        return Unanswered(**dict(reply), review_entry=entry)

    def _lookup(self, answerer: Answerer, adaptation: str, check: Check) -> Lookup:
        def read(example: QaExample, skip: int) -> SearchResult:
            """Uses what the head has learned, but not its bias toward answering: the passage may be wrong."""
            heads = answerer.reader.output.weight[None]
            if answerer.calibration.usual_distance:
                key = answerer.key_of(encode_queries(answerer.key_encoder, [example]))
                _, near, _ = self._retrieve(
                    [Query(example, 1, False, "head")], key, answerer.adaptation.neighbours
                )
                heads = query_heads(
                    answerer, near, None if adaptation == "none" else answerer.adaptation.head_step
                )
            return search(answerer.reader, [example], [heads], check, skip)[0]

        return Lookup(self.library, answerer.key_encoder, self._judges, read, check)


def _nearest(outcome: Outcome) -> list[Neighbour]:
    return [
        Neighbour(id=row.id, distance=math.sqrt(max(2 - 2 * cosine, 0)), example=row.example.to_json())
        for cosine, row in outcome.nearest
    ]
