import json
import tarfile

import httpx
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from everlearn import Client, Conflict, InvalidInput, NotFound, Unauthorized
from everlearn.core.errors import DatabaseUnavailable
from everlearn.core.settings import Settings
from memory_store import keys, transfer
from memory_store.store import open_store
from service.cli import app
from service.http import keyring
from service.server import _require_keys_if_public
from tests.console.serving import ServedSite
from tests.harness import Site, eventually, sample
from tests.service.test_scopes import bearer

BYE = {"act": "bye"}


def with_root(settings):
    return Settings(**settings.model_dump(include={"data_dir", "database_url"}), admin_keys="root")


def make(site, role="admin", models=None, name="someone", **arguments):
    return site.call("POST", "/keys", {"name": name, "role": role, "models": models}, **arguments)


def test_a_key_works_on_every_server_from_its_reply_until_it_is_revoked(settings, monkeypatch):
    monkeypatch.setattr(keyring, "_POLL_SECONDS", 3600)  # so it is not by polling that they know
    with ServedSite(with_root(settings)) as first, ServedSite(with_root(settings)) as second:
        eventually(lambda: all(site.http.get("/readyz").is_success for site in (first, second)))
        with Client(first.url, "root") as root:
            key = root.create_key("bot", "inference", ["generator"])
            assert key.key not in repr(key)
            with Client(second.url, key.key) as bot:
                assert bot.generate("bye").text == "Goodbye."
                assert (bot.whoami().name, bot.whoami().models) == ("bot", ["generator"])
                assert [one.model_dump() for one in root.list_keys()] == [key.model_dump(exclude={"key"})]
                root.revoke_key(key)
                with pytest.raises(Unauthorized):
                    bot.generate("bye")
            with pytest.raises(NotFound):
                root.revoke_key(key.id)
            assert root.whoami().role == "admin"


def test_revoking_a_key_stops_its_stream_and_its_upload_but_not_another_teams_stream(tmp_path):
    with ServedSite(Settings(data_dir=tmp_path, admin_keys="root")) as site:
        gone, kept = (make(site, models=[model]) for model in "ab")
        task, other = (site.submit("hotels", sample("hotels", 2), model=model) for model in "ab")
        with (
            site.http.stream("GET", f"/tasks/{task['id']}/events", headers=bearer(gone["key"])) as cut,
            site.http.stream("GET", f"/tasks/{other['id']}/events", headers=bearer(kept["key"])) as whole,
        ):
            lines = cut.iter_lines()
            assert '"queued"' in next(lines)

            def slowly():
                yield b'{"model": "a", "name": "late", '
                site.http.delete(f"/keys/{gone['id']}").raise_for_status()
                yield f'"examples": {json.dumps(sample("hotels", 2))}}}'.encode()

            assert site.http.post("/tasks", content=slowly(), headers=bearer(gone["key"])).status_code == 401
            for one in (task, other):
                site.call("DELETE", f"/tasks/{one['id']}")
            with pytest.raises(httpx.RemoteProtocolError):
                assert not any(lines)
            assert '"cancelled"' in whole.read().decode()
        assert len(site.get("/tasks")["items"]) == 2


def test_the_first_key_closes_a_server_and_no_revocation_opens_it(settings):
    with Site(settings) as site, Site(settings) as other:
        eventually(lambda: other.http.get("/readyz").is_success)
        assert site.get("/whoami") == {"id": None, "name": None, "role": "admin", "models": None}
        for body in ({"role": "inference"}, {"role": "admin", "models": ["mine"]}):
            assert "first key" in site.refusal(409, "POST", "/keys", {"name": "bot", **body})
        first = make(site)
        assert [one.http.post("/generate", json=BYE).status_code for one in (site, other)] == [401, 401]

        site.http.headers = bearer(first["key"])
        make(site, models=["mine"])
        assert "last admin" in site.refusal(409, "DELETE", f"/keys/{first['id']}")
        second = make(site)
        assert site.http.delete(f"/keys/{first['id']}").status_code == 204

        with Site(with_root(settings)) as rescuer:  # as after the loss of every key
            rescuer.http.headers = bearer("root")
            for key in rescuer.get("/keys")["items"]:
                assert rescuer.http.delete(f"/keys/{key['id']}").status_code == 204
        for headers in ({}, bearer(second["key"])):
            assert other.http.get("/models", headers=headers).status_code == 401


def test_stored_keys_are_enough_to_listen_beyond_loopback():
    assert _require_keys_if_public("0.0.0.0", Settings(), has_stored_keys=True) is None


def test_checking_a_key_takes_no_query_and_a_missed_change_is_found_by_polling(tmp_path):
    with Site(Settings(data_dir=tmp_path, admin_keys="root")) as site:
        key = site.store.database.apply(keys.create, "bot", "inference", ["a"], True)  # tells no server
        eventually(lambda: site.http.get("/whoami", headers=bearer(key.key)).is_success)
        site.app.state.services.stopping.set()
        eventually(
            lambda: not site.store.database.apply(lambda c: c.scalar(sa.text("SELECT name FROM replicas")))
        )
        with site.store.database.write() as connection:
            connection.execute(sa.text("DROP TABLE api_keys"))
        assert site.http.get("/whoami", headers=bearer(key.key)).is_success
        assert site.http.get("/whoami", headers=bearer("wrong")).status_code == 401


def test_a_server_that_cannot_read_the_keys_takes_stored_ones_only_for_a_while(tmp_path, monkeypatch):
    def cut_off(_):
        raise DatabaseUnavailable("it is away")

    with Site(Settings(data_dir=tmp_path, admin_keys="root")) as site:
        stored = bearer(make(site, headers=bearer("root"))["key"])
        ring = site.app.state.services.keyring
        with monkeypatch.context() as patch:
            patch.setattr(keys, "by_digest", cut_off)
            with pytest.raises(DatabaseUnavailable):  # after any reading that was under way
                ring.refresh()
            assert site.http.get("/whoami", headers=stored).is_success
            later = keyring.monotonic() + site.settings.key_grace_seconds + 1
            monkeypatch.setattr(keyring, "monotonic", lambda: later)
            assert "can't be checked" in site.refusal(503, "GET", "/whoami", headers=stored)
            assert site.http.get("/whoami", headers=bearer("root")).is_success
        ring.refresh()
        assert site.http.get("/whoami", headers=stored).is_success


def test_no_file_holds_a_key_and_the_audit_trail_names_it(tmp_path):
    with Site(Settings(data_dir=tmp_path / "site", admin_keys="root")) as site:
        site.http.headers = bearer("root")
        key = make(site, "reviewer", ["generator"], "Dana <QA>")
        pin = {"examples": [{"act": "bye", "text": "Bye now."}]}
        site.call("POST", "/memory", pin, headers=bearer(key["key"]))
        site.http.delete(f"/keys/{key['id']}")
        trail = [(one["actor"], one["action"]) for one in site.get("/audit")["items"]]
        assert not any(key["key"][4:].encode() in path.read_bytes() for path in tmp_path.rglob("*.db*"))
    root = f"key {keys.digest_of('root')[:8]}"
    assert trail == [(root, "revoke_key"), (f"key {key['id']} (Dana <QA>)", "teach"), (root, "create_key")]


def test_a_team_sees_no_entry_of_a_deleted_model_that_had_its_name(settings):
    def actions(**arguments):
        entries = site.call("GET", "/audit?model=bot", **arguments)["items"]
        return [entry["action"] for entry in entries]

    with Site(with_root(settings)) as site:
        site.http.headers = bearer("root")
        site.submit("a secret project", sample("hotels", 5), model="bot")
        site.http.delete("/models/bot")
        team = bearer(make(site, "admin", ["bot"])["key"])
        assert site.call("GET", "/audit", headers=team)["items"] == []
        site.teach({"act": "bye", "text": "Bye now."}, model="bot")
        assert actions(headers=team) == ["teach"]
        assert actions() == ["teach", "delete_model", "upload"]


def test_an_export_holds_no_key_and_an_import_keeps_those_that_are_there(store, tmp_path):
    source = open_store(Settings(data_dir=tmp_path / "source"))
    theirs, own = (one.database.apply(keys.create, "root", "admin", None, False) for one in (source, store))
    transfer.export_all(source, tmp_path / "export.tar")
    source.database.close()
    assert keys.digest_of(theirs.key).encode() not in (tmp_path / "export.tar").read_bytes()
    with tarfile.open(tmp_path / "export.tar") as archive:
        assert "tables/models.jsonl" in archive.getnames()
    transfer.import_all(store.database, store.artifacts, tmp_path / "export.tar")
    assert list(store.database.apply(keys.by_digest)) == [keys.digest_of(own.key)]


def test_a_bad_request_makes_no_key(sqlite_site):
    for fields, cause in (
        ({"models": []}, "'models'"),  # which must not be taken for all
        ({"models": "mine"}, "'models'"),
        ({"models": ["a/b"]}, "'models'"),
        ({"model": "mine"}, "did you mean 'models'"),
        ({"role": "owner"}, "'inference', 'reviewer' or 'admin'"),
        ({"name": "two\nlines"}, "'name'"),
    ):
        assert cause in sqlite_site.refusal(422, "POST", "/keys", {"name": "bot", "role": "admin"} | fields)
    assert sqlite_site.get("/keys")["items"] == []


def test_the_command_makes_lists_and_revokes_keys(tmp_path):
    with ServedSite(Settings(data_dir=tmp_path)) as site:

        def run(*words, key=""):
            environment = {"EVERLEARN_URL": site.url, "EVERLEARN_KEY": key}
            return CliRunner().invoke(app, ["keys", *words], env=environment, catch_exceptions=False)

        with pytest.raises(InvalidInput, match="--all-models"):
            run("create", "bot")
        with pytest.raises(Conflict):
            run("create", "bot", "--model", "a")
        first = run("create", "operator", "--role", "admin", "--all-models")
        root = first.stdout.strip()
        assert "every request needs a key" in first.stderr
        bot = json.loads(run("create", "bot", "--model", "a", "--model", "b", "--json", key=root).stdout)
        assert run("whoami", key=bot["key"]).stdout == f"Key {bot['id']} (bot): inference, for a, b.\n"
        assert bot["id"] in run("list", key=root).stdout
        run("revoke", bot["id"], key=root)
        assert bot["id"] not in run("list", key=root).stdout
