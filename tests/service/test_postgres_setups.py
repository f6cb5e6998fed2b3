"""PostgreSQL as a firm runs it: behind a pooler, and with users who have few rights."""

import uuid
from contextlib import closing

import psycopg
import pytest
from typer.testing import CliRunner

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from memory_store import schema
from memory_store.database import Database
from service.cli import app
from service.doctor import CHECKS
from service.server import serve
from tests.harness import Site, sample


def command(url, folder, *arguments):
    given = {"EVERLEARN_DATABASE_URL": url, "EVERLEARN_DATA_DIR": str(folder)}
    return CliRunner().invoke(app, list(map(str, arguments)), env=given, catch_exceptions=False).output


def use_fully(url, folder):
    """Learns, teaches, forgets, rolls back and exports. Each query of a task runs more than six times."""
    with Site(Settings(data_dir=folder, database_url=url)) as site:
        for number in range(1, 8):
            assert site.learn(f"hotels{number}", sample("hotels", 3))["version"] == number
        [taught] = site.teach({"act": "bye", "text": "So long."})
        assert site.generate("bye")["text"] == "So long."
        assert site.http.delete(f"/memory/{taught}").is_success
        site.post("/models/generator/rollback")
        assert site.generate("bye")["version"] == 6
        assert "1 model, 7 tasks" in command(url, folder, "export", folder / "all.tar")
        assert site.http.delete("/models/generator").is_success


def test_everything_works_behind_a_pooler_that_keeps_no_session(postgres, pgbouncer, tmp_path):
    url = pgbouncer.in_front_of(postgres.create_database("pooled"))
    with psycopg.connect(url, autocommit=True) as plain, pytest.raises(psycopg.Error, match="prepared"):
        for _ in range(8):
            plain.execute("SELECT 1")
    assert "Migrated" in command(url, tmp_path, "migrate")
    use_fully(url, tmp_path)
    assert "1 model, 7 tasks" in command(url, tmp_path, "import", tmp_path / "all.tar")
    assert "this release's schema" in CHECKS["database"](Settings(database_url=url))


class Users:
    def __init__(self, postgres):
        self._url = postgres.create_database(f"test_{uuid.uuid4().hex}")

    def run(self, statement):
        with psycopg.connect(self._url, autocommit=True) as administrator:
            administrator.execute(statement)

    def add(self, name):
        name = f"{name}-{uuid.uuid4().hex[:6]}"  # it must be quoted
        self.run(f'CREATE USER "{name}"')
        return self._url.replace("postgres@", f"{name}@")

    def follow_advice(self, attempt):
        """Runs the grant that the refusal names."""
        with pytest.raises(Unavailable, match="Have an administrator run: GRANT") as refusal:
            attempt()
        assert "\n" not in str(refusal.value)
        self.run(str(refusal.value).partition("run: ")[2])


@pytest.fixture
def users(postgres):
    return Users(postgres)


@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_a_user_who_does_not_own_the_database_is_told_the_grant(users, tmp_path, revoked):
    users.run(f"REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
    url = users.add("app")
    users.follow_advice(lambda: command(url, tmp_path, "migrate"))
    assert "Migrated" in command(url, tmp_path, "migrate")
    assert "this release's schema" in CHECKS["database"](Settings(database_url=url))


def test_a_user_who_owns_no_table_is_told_the_grants_and_can_then_serve(users, tmp_path, monkeypatch):
    monkeypatch.setattr("service.server.configure_logging", lambda _: None)
    owner, url, backup = users.add("owner"), users.add("app"), users.add("backup")
    users.follow_advice(lambda: command(owner, tmp_path, "migrate"))
    command(owner, tmp_path, "migrate")
    settings = Settings(data_dir=tmp_path, database_url=url)
    users.follow_advice(lambda: CHECKS["database"](settings))
    user = url.partition("//")[2].partition("@")[0]
    for right in ("DELETE ON tasks", "ALL ON SEQUENCE models_id_seq"):
        users.run(f'REVOKE {right} FROM "{user}"')
        users.follow_advice(lambda: serve(settings, "127.0.0.1", 0, with_learner=False))
    use_fully(url, tmp_path)
    with pytest.raises(Unavailable, match='run this as "owner-'):
        command(url, tmp_path, "import", tmp_path / "all.tar")

    users.run("GRANT SELECT ON alembic_version TO PUBLIC")
    users.follow_advice(lambda: command(backup, tmp_path, "export", tmp_path / "backup.tar"))
    assert "Exported" in command(backup, tmp_path, "export", tmp_path / "backup.tar")


def test_an_upgrade_by_another_user_names_the_owner(users):
    owner, other = users.add("owner"), users.add("other")
    users.run("GRANT ALL ON SCHEMA public TO PUBLIC")
    with closing(Database(owner)) as database, database.write() as connection:
        schema.upgrade(connection, "0001")
    users.run("GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC")
    with closing(Database(other)) as database, pytest.raises(Unavailable, match='run this as "owner-'):
        schema.migrate(database)
