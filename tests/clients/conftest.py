"""One installation, served with keys and without. A test that changes a model makes one of its own."""

import threading
import uuid
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from everlearn import Client
from everlearn.core.settings import Settings
from learner.worker import Worker
from memory_store.store import open_store
from tests.clients.serving import Proxy, listening
from tests.harness import sample

BOT = Path(__file__).parents[2] / "examples" / "rasa_bot"
USER_KEY, ADMIN_KEY = "user+key/=&", "admin-key"
PASSAGE = "🙂 Ada Lovelace wrote the program in 1843, in London."
_HTTP = httpx.Client(timeout=120, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))


@dataclass(frozen=True)
class Door:
    url: str
    key: str | None

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def post(self, path, headers=None, **arguments):
        return _HTTP.post(self.url + path, headers=self.headers | (headers or {}), **arguments)


@pytest.fixture(scope="package")
def installation(tmp_path_factory):
    settings, stop = Settings(data_dir=tmp_path_factory.mktemp("clients")), threading.Event()
    store = open_store(settings)

    def learn():
        worker = Worker(store, settings)
        while not stop.wait(0.05):
            worker.run_next()

    learner = threading.Thread(target=learn, daemon=True)
    learner.start()
    yield settings.data_dir
    stop.set()
    learner.join()
    store.database.close()


def serving_the_bot(settings):
    with listening(settings.model_copy(update={"rasa_mapping": BOT / "everlearn.yml"})) as url:
        yield url


@pytest.fixture(scope="package")
def open_url(installation):
    yield from serving_the_bot(Settings(data_dir=installation))


@pytest.fixture(scope="package")
def locked_url(installation):
    yield from serving_the_bot(Settings(data_dir=installation, api_keys=USER_KEY, admin_keys=ADMIN_KEY))


@pytest.fixture(scope="package")
def admin(locked_url):
    with Client(locked_url, ADMIN_KEY) as client:
        yield client


@pytest.fixture(params=["no keys", "inference key"])
def door(request, open_url, locked_url):
    return Door(open_url, None) if request.param == "no keys" else Door(locked_url, USER_KEY)


@pytest.fixture
def locked(locked_url):
    return Door(locked_url, USER_KEY)


@pytest.fixture
def proxy(open_url):
    with Proxy(open_url) as proxy:
        yield proxy


@pytest.fixture
def name():
    """For a model of the test's own."""
    return f"größe {uuid.uuid4().hex[:8]}?"


@pytest.fixture(scope="package")
def generator(admin, open_url):
    admin.learn(sample("hotels"), "hotels", options={"epochs": 2})
    with Client(open_url) as other:
        assert other.model("generator").serving_version == 1


@pytest.fixture(scope="package")
def classifier(admin, open_url, encoder):
    admin.teach(sample("parcel_intents"))
    with Client(open_url) as other:
        return other.model("classifier").labels
