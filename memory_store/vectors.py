"""Keys and features in SQL, by encoder and row, so that nothing is encoded twice."""

import logging
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from everlearn.core.episodes import Array, ExampleT
from everlearn.core.errors import DatabaseUnavailable
from everlearn.core.examples import Row
from everlearn.core.priority import yield_to_requests
from memory_store.database import Database, chunks, upsert
from memory_store.tables import examples, vectors

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 96  # stored as they are done, so that a restart goes on from there
_STORED_AS = np.dtype("<f2")


class VectorCache:
    def __init__(self, database: Database, on_progress: Callable[[float], None] = lambda _: None) -> None:
        self._database = database
        self._on_progress = on_progress

    def get(
        self, encoder: str, rows: Sequence[Row[ExampleT]], compute: Callable[[Sequence[Row[ExampleT]]], Array]
    ) -> NDArray[np.float16]:
        """Gives a vector for each row, and computes and stores only those that are missing."""
        query = sa.select(vectors.c.example_id, vectors.c.data).where(vectors.c.encoder == encoder)
        found: dict[int, bytes] = {}
        with self._database.read() as connection:
            for chunk in chunks(rows):
                stored = connection.execute(query.where(vectors.c.example_id.in_([row.id for row in chunk])))
                found.update(yield_to_requests(stored))
        distinct = {row.id: row for row in rows if row.id not in found}
        missing = sorted(distinct.values(), key=lambda row: len(row.example.text))
        work = sum(len(row.example.text) for row in missing)
        done = 0
        for chunk in yield_to_requests(chunks(missing, _ROWS_AT_ONCE)):
            self._on_progress(done / work)
            computed = {
                row.id: vector.astype(_STORED_AS).tobytes()
                for row, vector in zip(chunk, compute(chunk), strict=True)
            }
            found |= computed
            done += sum(len(row.example.text) for row in chunk)
            try:
                self._database.apply(self._store, encoder, computed)
            except DatabaseUnavailable as error:
                log.warning("can't cache vectors: %s", error)
        joined = bytearray().join(found[row.id] for row in rows)
        return np.frombuffer(joined, _STORED_AS).reshape(len(rows), -1)

    def _store(self, connection: sa.Connection, encoder: str, computed: dict[int, bytes]) -> None:
        """Stores vectors, except for rows that were deleted meanwhile or that another process has done."""
        existing = sa.select(examples.c.id).where(examples.c.id.in_(list(computed))).order_by(examples.c.id)
        ids = connection.scalars(existing.with_for_update(read=True, key_share=True))
        if rows := [{"example_id": one, "encoder": encoder, "data": computed[one]} for one in ids]:
            connection.execute(upsert(connection, vectors).on_conflict_do_nothing(), rows)


def drop_vectors(connection: sa.Connection, model_id: int, keep: Iterable[str]) -> None:
    """Drops a model's vectors, except those of encoders with these checksums, which end cache keys."""
    kept = sa.or_(sa.false(), *(vectors.c.encoder.endswith(checksum) for checksum in keep))
    own = sa.select(examples.c.id).where(examples.c.model_id == model_id)
    connection.execute(sa.delete(vectors).where(vectors.c.example_id.in_(own), ~kept))
