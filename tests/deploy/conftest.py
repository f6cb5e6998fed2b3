import pytest

from tests.deploy.cluster import running_cluster
from tests.deploy.helm import Helm


@pytest.fixture(scope="package")
def helm(tmp_path_factory):
    """With no cluster."""
    return Helm(tmp_path_factory.mktemp("helm"))


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
