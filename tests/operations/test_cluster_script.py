import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.operations.photos import jpeg

SCRIPT = Path(__file__).parents[2] / "scripts/cluster.py"


@pytest.fixture
def data():
    """Not `tmp_path`, which the user that PostgreSQL runs as may be unable to enter."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@contextlib.contextmanager
def cluster(data):
    """Yields the command that it tells its user to run."""
    command = [sys.executable, SCRIPT, "--data", data, "--workers", "1", "--no-s3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "is up" in process.stdout.readline()
            settings = process.stdout.readline().strip()
            second = subprocess.run(command, capture_output=True, text=True)
            assert "already runs" in second.stderr
            children = psutil.Process(process.pid).children()
            yield settings
        finally:
            process.terminate()
            process.communicate()
    assert process.returncode == 0
    assert not any(child.is_running() for child in children)


def test_the_script_runs_a_cluster_that_tags_and_leaves_no_process(data, tmp_path):
    (tmp_path / "cat.jpg").write_bytes(jpeg("chelsea"))
    with cluster(data) as settings:
        commands = f'{settings}; "$0" -m scenetag_apps tag "$1" && "$0" -m scenetag_apps jobs --format json'
        output = subprocess.check_output(["sh", "-c", commands, sys.executable, tmp_path])
    (job,) = json.loads(output)
    assert (job["clustered"], job["done"]) == (True, 1)
    assert (data / "settings.sh").stat().st_mode & 0o077 == 0
