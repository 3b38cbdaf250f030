"""The fixtures of the cluster and deployment tests."""

import os

import pytest

from tests.cluster.servers import ENGINES, serve
from tests.cluster.shop import Shop

__all__ = ["_no_own_credentials", "elasticsearch", "opensearch", "server", "shop"]

ACCESS = ("URL", "CLOUD_ID", "API_KEY", "USERNAME", "PASSWORD", "CA_FILE")


@pytest.fixture(scope="module", autouse=True)
def _no_own_credentials():
    """A contributor's variables for a cluster of their own must not steer a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() & {f"HARNESS_{name}" for name in ACCESS}:
            patch.delenv(name)
        yield


@pytest.fixture(params=ENGINES)
def server(request):
    yield from serve(request.param)


@pytest.fixture
def elasticsearch():
    yield from serve("elasticsearch")


@pytest.fixture
def opensearch():
    yield from serve("opensearch")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))
