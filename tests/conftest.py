import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "ORT_DISABLE_TELEMETRY": "1"}
for name in ("SCENETAG_DB", "SCENETAG_BROKER"):
    os.environ.pop(name, None)

pytest_plugins = ["tests.support.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_thumbnails(tmp_path_factory):
    os.environ["SCENETAG_THUMBNAILS"] = str(tmp_path_factory.mktemp("thumbnails"))


@pytest.fixture(scope="session")
def reference_data():
    """The folder of labelled photos and format samples, which is not part of the project."""
    folder = os.environ.get("SCENETAG_TEST_DATA")
    if not folder:
        pytest.skip("set SCENETAG_TEST_DATA to the folder of reference photos")
    return Path(folder).resolve()
