import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("qframe", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("qframe")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QFRAME_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data files, which are not part of the project."""
    folder = os.environ.get("QFRAME_REAL_DATA")
    if not folder:
        pytest.skip("QFRAME_REAL_DATA is not set")
    return Path(folder).resolve()
