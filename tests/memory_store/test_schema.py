import uuid

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from memory_store import schema
from memory_store.store import open_store
from memory_store.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_migrating_again_changes_nothing(store):
    before, after = schema.migrate(store.database)
    assert before == after is not None


def test_a_database_from_a_newer_release_is_refused(store, settings):
    with store.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer Everlearn"):
        open_store(settings)


def test_a_shared_database_is_not_migrated_unasked(postgres, tmp_path):
    url = postgres.create_database(f"test_{uuid.uuid4().hex}")
    with pytest.raises(Unavailable, match="everlearn migrate"):
        open_store(Settings(data_dir=tmp_path, database_url=url))
