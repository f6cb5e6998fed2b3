"""Keys and features in SQL, by encoder and row, so that nothing is encoded twice."""

import logging
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.dialects import postgresql, sqlite

from everlearn.core.episodes import Array, ExampleT
from everlearn.core.errors import DatabaseUnavailable
from everlearn.core.examples import Row
from everlearn.core.priority import yield_to_requests
from memory_store.database import Database, chunks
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
        query = sa.select(vectors.c.example_id, vectors.c.data).where(
            vectors.c.encoder == encoder, vectors.c.example_id.in_(sa.bindparam("ids", expanding=True))
        )
        with self._database.read() as connection:
            found: dict[int, bytes] = {
                example_id: data
                for chunk in chunks(rows)
                for example_id, data in yield_to_requests(
                    connection.execute(query, {"ids": [row.id for row in chunk]})
                )
            }
        missing = sorted(
            {row.id: row for row in rows if row.id not in found}.values(),
            key=lambda row: len(row.example.text),
        )
        work, done = sum(len(row.example.text) for row in missing), 0
        for chunk in chunks(missing, _ROWS_AT_ONCE):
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
        """A row may have been deleted meanwhile, and another process may have stored the same vector."""
        standing = sa.select(examples.c.id).where(examples.c.id.in_(list(computed)))
        ids = connection.scalars(
            standing.order_by(examples.c.id).with_for_update(read=True, key_share=True)
        ).all()
        if ids:
            insert = (sqlite.insert if self._database.embedded else postgresql.insert)(vectors)
            rows = [
                {"example_id": example_id, "encoder": encoder, "data": computed[example_id]}
                for example_id in ids
            ]
            connection.execute(insert.on_conflict_do_nothing(), rows)


def drop_vectors(connection: sa.Connection, model_id: int, but_for: Iterable[str]) -> None:
    """Drops a model's vectors, except those of encoders with these checksums, which end cache keys."""
    kept = sa.or_(sa.false(), *(vectors.c.encoder.endswith(checksum) for checksum in but_for))
    own = sa.select(examples.c.id).where(examples.c.model_id == model_id)
    connection.execute(sa.delete(vectors).where(vectors.c.example_id.in_(own), ~kept))
