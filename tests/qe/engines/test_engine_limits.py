"""What the engine may touch and use, and how it says no."""

from contextlib import closing

import pytest

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.errors import sql_error
from qe.engines.engine import Lowered
from qe.settings import Settings
from qe.storage.session import Session
from qe.storage.store import Store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    limits = {"engine_memory_limit_mb": 32, "engine_temp_limit_mb": 1, "engine_threads": 1}
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), **limits)
    with closing(Store(settings, ())) as opened:
        yield opened


def fetched(store, sql):
    batches = Session(store).engine.run(Lowered(sql, ()), {})
    return [row for batch in batches for row in batch.to_pylist()]


def test_a_commit_that_runs_out_of_memory_names_the_setting():
    cause = "Failed to commit: failed to pin block of size 256.0 KiB (255.7 MiB/256.0 MiB used)"
    error = sql_error(OSError(f"TransactionContext Error: {cause}"))
    assert error.code is Er.OUT_OF_RESOURCES
    assert "engine_memory_limit_mb" in error.message


def test_only_its_own_folders_can_be_read(store, tmp_path):
    for folder in (store.folder.spool, tmp_path):
        (folder / "note").write_text("hello")
    read = "SELECT content FROM read_text('{}/note')".format
    assert fetched(store, read(store.folder.spool)) == [{"content": "hello"}]
    with pytest.raises(SqlError, match="Permission error"):
        fetched(store, read(tmp_path))


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT list(range) FROM range(9000000)", Er.OUT_OF_RESOURCES),
        ("FROM range(9000000) ORDER BY hash(range)", Er.RECORD_FILE_FULL),
        ("SELECT (c1 + 100)::TINYINT FROM range(99) t1(c1)", Er.DATA_OUT_OF_RANGE),
        ("SELECT 'portico:1:x'::DATE AS c1", Er.TRUNCATED_WRONG_VALUE),
        (
            "SELECT if(range < 2e6, 1, error('portico:1365:')) FROM range(3000000)",
            Er.DIVISION_BY_ZERO,
        ),
    ],
)
def test_failures_have_mysql_numbers_and_none_of_our_names(store, sql, code):
    with pytest.raises(SqlError) as raised:
        fetched(store, sql)
    assert raised.value.code is code
    assert "c1" not in raised.value.message
