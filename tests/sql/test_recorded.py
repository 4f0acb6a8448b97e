"""Every statement under tests/sql gives the outcome that was recorded on MySQL."""

from pathlib import Path

import pytest

from tests.harness import sqlcheck

FILES = sorted(Path(__file__).parent.glob("*.test"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_outcomes_match_mysql(server, path):
    differences = [
        f"line {case.line}: {verdict.value}: {case.sql}\n    {detail}"
        for case, verdict, detail in sqlcheck.check_file(server.port, path)
        if verdict is not sqlcheck.Verdict.PASS
    ]
    assert not differences, "\n".join(differences)
