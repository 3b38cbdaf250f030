import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import need

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("HARNESS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()


@pytest.fixture(scope="session")
def data():
    """The folder of public test collections, which cannot be redistributed."""
    need(DATA.is_dir(), "the test collections are absent; set HARNESS_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def lasting_cache():
    """A cache that outlives the tests, for those that encode a whole collection."""
    from platformdirs import user_cache_path

    return user_cache_path("relevance-harness")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
