"""The harness of recorded statements fails where it should."""

import pytest

from tests.harness.record import record
from tests.harness.recorded.comparer import failure, failures
from tests.harness.recorded.outcomes import Error
from tests.harness.recorded.reader import read

ONE = "> columns a\n> types   int\n> row     1\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "a.test").write_text(text)
        return read(tmp_path / "a.test")

    return write


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"SELECT 1 a;\n{ONE}", None),
        (f"SELECT 2 a;\n{ONE}", "expected [1], got [2]"),
        (f"SELECT 1 b;\n{ONE}", "got [columns b]"),
        (f"SELECT '1' a;\n{ONE}", "got [types   text]"),
        (f"SELECT 1 a UNION ALL SELECT 1;\n{ONE}", "1 extra"),
        (f"SELECT 2 a UNION SELECT 1;\n{ONE}> row 2", None),
        (f"SELECT 2 a UNION SELECT 1 ORDER BY a DESC;\n{ONE}> row 2", "order: row 1"),
        ("SELECT a;\n> error 1064", "got error 1054"),
        ("SELECT 1;", "no outcome"),
        ("setup SELECT a;", "setup failed"),
        (f"SELECT 2 a;\n{ONE}> differs why", None),
        (f"SELECT 1 a;\n{ONE}> differs why", "remove its mark"),
        (f"SELECT a;\n{ONE}> refused why", None),
        (f"SELECT 2 a;\n{ONE}> refused why", "no longer refused"),
        (f"setup portico SET @a = 1;\nsetup mysql SET @a = 2;\nSELECT @a a;\n{ONE}", None),
    ],
)
def test_what_fails(server, written, text, complaint):
    found = list(failures(server.port, written(text)))
    assert [complaint in each for each in found] == ([True] if complaint else []), found


@pytest.mark.parametrize("number", [1815, 2013])
def test_no_mark_excuses_a_broken_server(written, number):
    [case] = written(f"SELECT 1 a;\n{ONE}> refused why").cases
    assert f"got error {number}" in failure(case, Error(number))


@pytest.mark.parametrize(
    "text", ["SELECT 1", f"SELECT 1;\n{ONE}> differs", "SELECT 1;\n> row 1", "setup DO 1;\n> ok"]
)
def test_a_malformed_file_is_refused_with_its_line(written, text):
    with pytest.raises(ValueError, match=r"a\.test:\d"):
        written(text)


def test_recording_keeps_all_but_the_outcomes(server, written):
    text = (
        "server query_timeout = 7;\n\nsetup mysql SET @a = 1;\n\nsetup portico SET @a = 2;\n\n"
        "# A comment.\nSELECT @a a;\n{}> differs why\n\n# The end.\n"
    )
    recording = written(text.format("> error 1064\n"))
    assert recording.settings == {"query_timeout": "7"}
    record(server.port, recording.path)
    assert recording.path.read_text() == text.format(ONE)
