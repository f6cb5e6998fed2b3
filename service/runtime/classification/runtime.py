"""`/classify`: encode, retrieve the neighbours, adapt on them, rank the labels, and find the entities."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from everlearn.classification.classifier import HEAD_STEPS, Classifier, Episodes, MemoryLabels, key_of
from everlearn.classification.entities.extraction import Extractor
from everlearn.classification.entities.features import MAX_CHARS, Passage, passages_of
from everlearn.classification.entities.tagger import TAGGER_FILE, Tagger
from everlearn.classification.entities.values import KnownValues
from everlearn.classification.example import ClassificationExample
from everlearn.classification.mentions import parse_expecting
from everlearn.classification.prediction import Retrievals, classify_texts, fit_on_taught
from everlearn.core.errors import Conflict, InvalidInput
from everlearn.core.examples import Kind, Row
from everlearn.core.fields import checked_text
from everlearn.core.options import MbpaOptions
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import Classification, Entity, LabelScore
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.encoder import Encoder, Encoding
from everlearn.nn.pretrained import default_backbone
from memory_store.change_log import ids_of_small_changes
from memory_store.classification import renamings_since
from memory_store.memory import Update
from memory_store.records import UncertainRequest
from service.runtime.classification import large_memory
from service.runtime.classification.large_memory import Memory
from service.runtime.context import RuntimeContext
from service.runtime.episodic import AdaptedRequest, EpisodicRuntime, OnChange, Query, neighbours_to_show
from service.runtime.review_writer import ForReview

_DEFAULT_TOP_K = 5
_SUGGESTIONS = 5
_ROWS_FOR_AN_UNFITTED = 16
_BYTES_READ, _BYTES_IN_A_BATCH = 600, 1_200
_MAX_REVIEW_CHARS = 2_000  # which bounds the review queue in bytes too


class ClassifyRequest(AdaptedRequest):
    kind = Kind.CLASSIFICATION

    text: str = Field(examples=["my card hasn't arrived"])
    top_k: int = Field(default=_DEFAULT_TOP_K, ge=1)
    expecting: list[str] = Field(default=[], description="The entities that the bot has just asked for")

    def query(self, limits: Limits) -> Query[ClassificationExample]:
        if self.top_k > max(limits.max_labels, _DEFAULT_TOP_K):
            raise InvalidInput(f"'top_k' is above {limits.cite('max_labels')}")
        # Its outer spaces stay, since the entities' offsets count them.
        text = checked_text(self.text, "text", limits)
        example = ClassificationExample(text, "", expecting=parse_expecting(self.expecting, limits))
        return Query(example, self.top_k, self.explain, self.adaptation)


class UncertainClassification(Classification, ForReview):
    """A reply that also carries the request's entry for the review queue."""


class ClassificationRuntime(EpisodicRuntime[Classifier, ClassificationExample]):
    def __init__(self, context: RuntimeContext) -> None:
        super().__init__(context)
        files = context.files()
        self._trained = Classifier.load(files, context.device) if files else None
        self._tagger = (
            Tagger.load(files[TAGGER_FILE], context.device) if files and TAGGER_FILE in files else None
        )
        self._values = KnownValues()
        self._unfitted: set[int] = set()  # rows that version 0's head was fitted without
        self.catch_up(context.model.memory_revision)
        if self._network and self._network.head.labels:
            self.predict([Query(ClassificationExample("Warm up.", ""), 1, False, "head")], lambda: None)

    def _network_for(self, update: Update) -> Classifier:
        if self._trained:
            with self._context.store.database.read() as connection:  # each renaming reloads the memory
                renamings = renamings_since(connection, self._context.model.id, self._context.number)
            return self._trained.renamed(renamings)
        name = self._context.settings.classifier_backbone
        encoder = Encoder(default_backbone(name, "encoder", self._context.device))
        self._unfitted = self._left_to_adaptation(update.revision, len(update.rows))
        rows: list[Any] = [row for row in update.rows if row.id not in self._unfitted]
        return fit_on_taught(encoder, rows, self._vectors, Adaptation.of(MbpaOptions(), HEAD_STEPS[0]))

    def _memory_of(self, rows: list[Row[Any]], network: Classifier) -> Memory:
        if len(rows) <= large_memory.LARGE_FROM:
            return super()._memory_of(rows, network)
        old, memory = self if self._base else self._context.predecessor(), Memory(self._to_gpu)
        if isinstance(old, ClassificationRuntime) and old._base and old._base.encodes_like(network):
            with old._changing:
                memory = old._memory.copy()
        return large_memory.refilled(memory, rows, network, self._vectors)

    def _keeps_network(self, update: Update) -> bool:
        if self._trained:
            return True
        changed = set(update.changed or ())
        held = {example_id for example_id in changed if example_id in self._memory}
        size = len(self._memory) - len(held) + len(update.rows)
        if (
            held - self._unfitted
            or self._left_to_adaptation(update.revision, size) != self._unfitted | changed
        ):
            return False
        self._unfitted |= changed
        return True

    def _left_to_adaptation(self, revision: int, size: int) -> set[int]:
        """Chooses the last few taught rows, which version 0 uses as a trained version would, with no refit.

        The head is refitted at intervals that grow with the memory, so that one more row costs the same in
        any. They follow from the log alone, so that every replica fits on the same rows.
        """
        interval = 2 ** int(math.log2(max(size // _ROWS_FOR_AN_UNFITTED, 1)))
        revisions = range(revision - revision % interval + 1, revision + 1)
        with self._context.store.database.read() as connection:
            return ids_of_small_changes(connection, self._context.model.id, revisions)

    def _on_change_for(self, network: Classifier) -> OnChange[ClassificationExample, Classifier]:
        labels, values = MemoryLabels(network), KnownValues()

        def on_change(removed: Episodes, added: Episodes) -> Classifier:
            values.update((row for row, _ in removed), (row for row, _ in added))
            self._values = values  # only now, when a memory that is loaded afresh is all in it
            return labels.update(removed, added)

        return on_change

    @property
    def labels(self) -> list[str]:
        return self._network.head.labels if self._network else []

    def batch_share(self, query: Query[ClassificationExample]) -> float:
        most = MAX_CHARS if self._tagger else _BYTES_READ
        read = query.example.text[:most].encode()[:most]
        return max(len(read) / _BYTES_IN_A_BATCH, 1 / 16)

    def predict(
        self, queries: Sequence[Query[ClassificationExample]], check: Callable[[], None]
    ) -> list[Classification]:
        classifier = self._usable(self._network)
        texts = [query.example.text.strip() for query in queries]
        key_encoder = classifier.key_encoder
        keyed, passages = self._read(key_encoder, texts, check)
        check()
        encoded = keyed if classifier.encoder is key_encoder else classifier.encoder.encode(texts)
        keys = key_of(keyed.pooled)
        asked = list(map(self._as_stored, queries))
        network, retrieved, revision = self._retrieve(asked, keys, classifier.adaptation.neighbours)
        entities = self._entities(queries, passages, retrieved)
        modes = [query.adaptation for query in queries]
        labelled = classify_texts(self._usable(network), texts, encoded, retrieved, modes, check)

        replies = []
        for query, key, found, own, (ranking, familiarity) in zip(
            queries, keys, retrieved, entities, labelled, strict=True
        ):
            scores = [LabelScore(label=label, score=score) for label, score in ranking[: query.top_k]]
            reply = Classification(
                label=scores[0].label,
                score=scores[0].score,
                scores=scores,
                out_of_scope=familiarity is not None and familiarity < 0,
                familiarity=familiarity,
                entities=own,
                truncated=not key_encoder.reads_whole(query.example.text.strip()),
                neighbours=neighbours_to_show(query, found),
                **self._context.reply_fields(revision),
            )
            if not found.exact and self._is_for_review(query.example.text, reply):
                entry = UncertainRequest(
                    model_id=self._context.model.id,
                    text=query.example.text.strip(),
                    scores=dict(ranking[:_SUGGESTIONS]),
                    out_of_scope=reply.out_of_scope,
                    encoder=key_encoder.name,
                    key=key.astype("<f2").tobytes(),
                    distance=found.distances[0],
                )
                reply = UncertainClassification(**dict(reply), review_entry=entry)
            replies.append(reply)
        return replies

    def _read(
        self, encoder: Encoder, texts: Sequence[str], check: Callable[[], None]
    ) -> tuple[Encoding, list[list[Passage]]]:
        """Encodes the texts once, for both their labels and their entities."""
        if not self._tagger:
            return encoder.encode(texts), [[] for _ in texts]
        encoding, tokens = encoder.encode_tokens(texts)
        return encoding, [passages_of(encoder, *one, check) for one in zip(texts, tokens, strict=True)]

    def _as_stored(self, query: Query[ClassificationExample]) -> Query[ClassificationExample]:
        """A row with no `expecting` gives its text a label, unless another row has the request's."""
        if not query.example.expecting or self._values.has_row_for(query.example):
            return query
        return replace(query, example=replace(query.example, expecting=()))

    def _entities(
        self,
        queries: Sequence[Query[ClassificationExample]],
        passages: list[list[Passage]],
        retrieved: Retrievals,
    ) -> list[list[Entity]]:
        requests = [replace(query.example, text=query.example.text.strip()) for query in queries]
        extractor = Extractor(self._tagger, self._values)
        extracted = extractor.extract(requests, passages, [found.exact for found in retrieved])
        indents = (len(query.example.text) - len(query.example.text.lstrip()) for query in queries)
        return [
            [
                Entity(entity=entity, value=value, start=start + indent, end=end + indent, score=score)
                for start, end, entity, score, value in found
            ]
            for found, indent in zip(extracted, indents, strict=True)
        ]

    def _is_for_review(self, text: str, reply: Classification) -> bool:
        settings = self._context.settings
        is_uncertain = reply.out_of_scope or reply.score < settings.review_below
        return bool(settings.review_size) and is_uncertain and len(text) <= _MAX_REVIEW_CHARS

    def _usable(self, network: Classifier | None) -> Classifier:
        if network is None or not network.head.labels:
            raise Conflict(
                f"{self._context.model.name!r} knows no labels yet; teach it with POST /tasks or /memory, "
                'with examples such as {"text": "my card is late", "label": "card_arrival"}'
            )
        return network
