"""A whole installation as one tar file: a manifest, each table as JSON Lines, and the weights."""

import hashlib
import io
import json
import re
import tarfile
import tempfile
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa

from everlearn.core.errors import Conflict, InvalidInput, Unavailable
from memory_store import audit, schema
from memory_store.artifacts import Artifacts, key_of
from memory_store.database import Database, in_utc
from memory_store.models import all_models, mark_unswept
from memory_store.store import Store
from memory_store.tables import api_keys, metadata, replicas, review_undo, vectors, versions

FORMAT = 1
_MANIFEST = "manifest.json"
_ARTIFACT = re.compile(r"artifacts/(model-\d+/([0-9a-f]{64})\.\w+)")
_ROWS_AT_ONCE = 1_000
_EXPORT_TRIES = 20
_SQLITE_SEQUENCES = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def export_all(store: Store, path: Path) -> dict[str, int]:
    """Exports one moment of a running installation, without cached vectors. Returns the row counts.

    It holds no keys: they would open every copy, and an old export would bring revoked ones back.
    """
    partial = path.with_name(path.name + ".partial")
    try:
        for _ in range(_EXPORT_TRIES):
            with tarfile.open(partial, "w") as archive:
                counts = _export_one_moment(store, archive)
            if counts is not None:
                partial.replace(path)
                return counts
    except OSError as error:
        raise InvalidInput(f"can't write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
    raise Unavailable(f"versions were deleted during each of {_EXPORT_TRIES} tries; export between tasks")


def import_all(database: Database, artifacts: Artifacts, path: Path) -> dict[str, int]:
    """Imports into an installation with no models, under the export's schema, and then migrates.

    The installation keeps its own keys, since with none its servers would start open.
    """
    try:
        with tarfile.open(path) as archive, database.write() as connection:
            manifest = json.load(_member(archive, _MANIFEST))
            if manifest["format"] > FORMAT or not schema.is_known(manifest["schema"]):
                raise InvalidInput(f"{path} is from a newer Everlearn; upgrade to import it")
            own_keys = _rows_of_keys(connection)
            tables = _emptied_at(connection, manifest["schema"])
            for table in (table for table in tables if table.name in manifest["rows"]):
                count = _load_table(connection, table, _member(archive, f"tables/{table.name}.jsonl"))
                if count != manifest["rows"][table.name]:
                    raise InvalidInput(f"{path} is damaged: rows of {table.name} are missing")
            for found in filter(None, map(_ARTIFACT.fullmatch, archive.getnames())):
                content = _member(archive, found[0]).read()
                if hashlib.sha256(content).hexdigest() != found[2]:
                    raise InvalidInput(f"{path} is damaged: the checksum of {found[1]} does not match")
                artifacts.backend.write(found[1], content)
            for table in (table for table in tables if table.name in manifest["last_ids"]):
                _set_last_id(connection, table.name, manifest["last_ids"][table.name])
            schema.upgrade(connection, "head")
            for model in all_models(connection):  # the sweep claims its files
                mark_unswept(connection, model.id)
            if own_keys:
                connection.execute(sa.insert(api_keys), own_keys)
            audit.record(connection, "import", "", models=manifest["rows"]["models"])
    except (tarfile.TarError, EOFError, KeyError, TypeError, ValueError, sa.exc.IntegrityError) as error:
        raise InvalidInput(f"{path} is not a whole Everlearn export ({type(error).__name__})") from None
    counts: dict[str, int] = manifest["rows"]
    return counts


def _export_one_moment(store: Store, archive: tarfile.TarFile) -> dict[str, int] | None:
    """Fills the archive. None if a version lost its files meanwhile, so that a later moment must be taken.

    An export may have only the right to read, so it can't hold the files back.
    """
    with store.database.read() as connection:
        left_out = (vectors, replicas, api_keys, review_undo)
        tables = [table for table in metadata.sorted_tables if table not in left_out]
        counts = {table.name: _add_table(archive, connection, table) for table in tables}
        files = _files_held(connection)
        revision = schema.revision_of(connection)
        last_ids = _last_ids(connection)
    for key, (model_id, name, checksum) in files.items():
        try:
            content = store.artifacts.get(model_id, {name: checksum})[name]
        except Unavailable:
            with store.database.read() as connection:
                if key in _files_held(connection):
                    raise
            return None
        _add(archive, f"artifacts/{key}", io.BytesIO(content))
    # Last, so that a file that was cut short has none.
    manifest = {"format": FORMAT, "schema": revision, "rows": counts, "last_ids": last_ids}
    _add(archive, _MANIFEST, io.BytesIO(json.dumps(manifest).encode()))
    return counts


def _files_held(connection: sa.Connection) -> dict[str, tuple[int, str, str]]:
    """Gives each stored file's model, name and checksum by its key. The next to be pruned come first."""
    unpruned = sa.select(versions.c.model_id, versions.c.files).where(~versions.c.pruned)
    return {
        key_of(model_id, name, checksum): (model_id, name, checksum)
        for model_id, checksums in connection.execute(unpruned.order_by(versions.c.created_at))
        for name, checksum in checksums.items()
    }


def _rows_of_keys(connection: sa.Connection) -> list[dict[str, Any]]:
    if not sa.inspect(connection).has_table(api_keys.name):
        return []
    return [row._asdict() for row in connection.execute(sa.select(api_keys))]


def _emptied_at(connection: sa.Connection, revision: str) -> list[sa.Table]:
    found = sa.MetaData()
    found.reflect(connection, only=lambda name, _: name in {*metadata.tables, "alembic_version"})
    if "models" in found.tables and connection.execute(sa.select(found.tables["models"]).limit(1)).first():
        raise Conflict("this installation has models already; import into an empty one")
    found.drop_all(connection)
    schema.upgrade(connection, revision)
    made = sa.MetaData()
    made.reflect(connection)
    return made.sorted_tables


def _add_table(archive: tarfile.TarFile, connection: sa.Connection, table: sa.Table) -> int:
    count = 0
    with tempfile.TemporaryFile() as lines:
        for row in connection.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)):
            line = json.dumps(row._asdict(), default=lambda moment: in_utc(moment).isoformat())
            lines.write(f"{line}\n".encode())
            count += 1
        _add(archive, f"tables/{table.name}.jsonl", lines)
    return count


def _load_table(connection: sa.Connection, table: sa.Table, lines: IO[bytes]) -> int:
    moments = [column.name for column in table.columns if isinstance(column.type, sa.DateTime)]
    connection.execute(sa.delete(table))  # what a migration has put there
    count = 0
    while chunk := [json.loads(line) for line in islice(lines, _ROWS_AT_ONCE)]:
        for row in chunk:
            row.update({name: datetime.fromisoformat(row[name]) for name in moments if row[name]})
        connection.execute(sa.insert(table), chunk)
        count += len(chunk)
    return count


def _last_ids(connection: sa.Connection) -> dict[str, int]:
    """Finds the highest id that each table has given out. Even a deleted row's must not come again."""
    last_ids = {}
    for table in (table for table in metadata.sorted_tables if table.autoincrement_column is not None):
        if connection.dialect.name == "sqlite":
            counted = sa.select(_SQLITE_SEQUENCES.c.seq).where(_SQLITE_SEQUENCES.c.name == table.name)
            last = connection.scalar(counted) or connection.scalar(sa.select(sa.func.max(table.c.id)))
        else:
            sequence = sa.func.pg_get_serial_sequence(table.name, "id")
            last = connection.scalar(sa.select(sa.func.pg_sequence_last_value(sequence)))
        last_ids[table.name] = last or 0
    return last_ids


def _set_last_id(connection: sa.Connection, table: str, last_id: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(sa.delete(_SQLITE_SEQUENCES).where(_SQLITE_SEQUENCES.c.name == table))
        connection.execute(sa.insert(_SQLITE_SEQUENCES).values(name=table, seq=last_id))
    elif last_id:
        connection.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table, "id"), last_id)))


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = content.seek(0, io.SEEK_END)
    content.seek(0)
    archive.addfile(entry, content)


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    if (content := archive.extractfile(name)) is None:
        raise KeyError(name)
    return content
