"""Real work in each real client."""

import subprocess
import sys

import pytest

from tests.clients import journeys
from tests.harness.support import missing


@pytest.mark.parametrize("name", journeys.JOURNEYS)
def test_journey(server, name):
    command = [sys.executable, journeys.__file__, str(server.port), name]
    done = subprocess.run(command, capture_output=True, text=True)
    if "missing tool" in done.stdout or "Cannot find module 'mysql2" in done.stdout:
        missing(f"what the {name} journey needs ({done.stdout.splitlines()[0]})")
    assert done.returncode == 0, done.stdout + done.stderr
