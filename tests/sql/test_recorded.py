"""Every statement in this folder gives the outcome that was recorded on MySQL."""

from contextlib import nullcontext

import pytest

from fe.testing import temporary_server
from tests.harness.recorded.comparer import failures
from tests.harness.recorded.reader import FILES, read


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_outcomes_match_mysql(server, path):
    recording = read(path)
    settings = recording.settings
    with temporary_server(**settings) if settings else nullcontext(server) as portico:
        found = list(failures(portico.port, recording))
    assert not found, "\n".join(found)
