import os
import uuid
from pathlib import Path

import hypothesis
import pytest
import torch

from benchmarks import services
from everlearn.core.errors import Unavailable
from everlearn.core.settings import Limits, Settings
from everlearn.generation.verifier.entailment import EntailmentModel
from everlearn.nn import pretrained
from everlearn.nn.device import set_up
from memory_store import audit, schema
from memory_store.store import open_database, open_store
from tests.harness import Site

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("EVERLEARN_")]:
    del os.environ[name]
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["EVERLEARN_GENERATOR_BACKBONE"] = "sclstm"  # learns in a second; tests of the default name it


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that lacks a server, data or a model"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU, and may skip even under --no-skips")
    config.addinivalue_line(
        "markers", "threads: tests batches that run side by side, so CI gives it all cores"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, tests that share a costly fixture go to one process."""
    for item in items:
        shares_with_folder = (item.path.parent / "conftest.py").exists()
        item.add_marker(
            pytest.mark.xdist_group(item.path.parent.name if shares_with_folder else item.path.stem)
        )


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def same_actor():
    """A command names the audit trail's actor for its whole process, which later tests share."""
    before = audit.actor.get()
    yield
    audit.actor.set(before)


@pytest.fixture(scope="session")
def limits():
    return Limits()


@pytest.fixture(scope="session")
def public_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


def serving(running):
    try:
        with running() as server:
            yield server
    except services.NotInstalled as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def postgres():
    yield from serving(services.running_postgres)


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    yield from serving(lambda: services.running_pgbouncer(postgres, connections=2))


@pytest.fixture(scope="session")
def redis():
    yield from serving(services.running_redis)


@pytest.fixture(scope="session")
def s3():
    yield from serving(services.running_s3)


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """A fresh installation, on each database in turn."""
    if request.param == "sqlite":
        return Settings(data_dir=tmp_path)
    url = request.getfixturevalue("postgres").create_database(f"test_{uuid.uuid4().hex}")
    settings = Settings(data_dir=tmp_path, database_url=url)
    database = open_database(settings)
    schema.migrate(database)
    database.close()
    return settings


@pytest.fixture
def store(settings):
    store = open_store(settings)
    yield store
    store.database.close()


@pytest.fixture
def site(settings):
    with Site(settings) as site:
        yield site


@pytest.fixture
def sqlite_site(tmp_path):
    """For behaviour that no database has a part in."""
    with Site(Settings(data_dir=tmp_path)) as site:
        yield site


@pytest.fixture(scope="session")
def backbone():
    """Gives a real pretrained network by name, or skips the test where it can't be had."""

    def get(name, role="encoder"):
        try:
            return pretrained.default_backbone(name, role, torch.device("cpu"))
        except Unavailable as error:
            pytest.skip(str(error))

    return get


@pytest.fixture(scope="session")
def encoder(backbone):
    return backbone(Settings().classifier_backbone)


@pytest.fixture(scope="session")
def reader(backbone):
    backbone(Settings().question_backbone)
    return backbone(Settings().reader_backbone, "reader")


@pytest.fixture(scope="session")
def entailment(backbone):
    return EntailmentModel(backbone(Settings().verifier_backbone, "verifier"))


@pytest.fixture
def float32():
    """Turns the faster arithmetic off, for a test of exact figures."""
    set_up(Settings(precision="float32"))
    yield
    set_up(Settings())
