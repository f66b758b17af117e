import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    folder = os.environ.get("PROSODYKIT_TEST_DATA")
    if not folder:
        pytest.skip("needs real speech: set PROSODYKIT_TEST_DATA to the folder of test corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROSODYKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
