import json
import resource
import time

import pytest

from fe.testing import temporary_server
from qe.audit.event import AuditEvent
from qe.audit.files import log_files, steady_files
from qe.audit.index import AuditIndex
from qe.audit.log import AuditLog
from qe.audit.records import records_sql
from qe.audit.review import Review, connect
from qe.audit.selection import Selection
from qe.settings import Settings
from tests.harness.audit_files import backdate, write
from tests.harness.support import Client
from tests.harness.users import audit_records


def statements(folder):
    """A list for each file, oldest first."""
    files = [map(json.loads, path.read_text().splitlines()) for path in log_files(folder / "log")]
    return [[r["stmt"].strip() for r in file if r["stmt_type"] != "RETENTION"] for file in files]


def reviewed(folder):
    rows = AuditIndex(folder).review().in_order(Selection())
    return [row["stmt"] for row in rows if row["stmt_type"] != "RETENTION"]


def test_rotation_by_size_keeps_so_many_files(tmp_path):
    large = [f"{n}{' ' * 400_000}" for n in range(25)]
    settings = {"log_roll_size_mb": 1, "audit_plugin_max_sql_length": 10**6}
    write(tmp_path, *large, audit_log_roll_num=3, **settings)
    assert statements(tmp_path) == [["18", "19"], ["20", "21"], ["22", "23"], ["24"]]


def test_rotation_by_day_and_deletion_by_age(tmp_path):
    current = tmp_path / "log" / "fe.audit.log"
    for statement, age in (("old", 20), ("recent", 2)):
        write(tmp_path, statement)
        backdate(current, age)
    day = time.strftime("%Y%m%d", time.gmtime(current.stat().st_mtime))
    write(tmp_path, "new", audit_log_delete_age_days=10)
    assert statements(tmp_path) == [["recent"], ["new"]]
    assert log_files(current.parent)[0].name == f"fe.audit.log.{day}-1"


def test_a_rotation_hides_nothing_from_a_reader(tmp_path):
    log = AuditLog(Settings(data_dir=tmp_path, log_roll_size_mb=1))

    def fill():
        for _ in range(3000):
            log.write(AuditEvent(time.time(), stmt="later"))

    def first_statement(files):
        with connect(tmp_path) as engine:
            return next(Review(engine, records_sql(files)).in_order(Selection()))["stmt"]

    log.write(AuditEvent(time.time(), stmt="first"))
    with steady_files(tmp_path / "log") as from_outside:
        with log.reading() as from_inside:
            fill()
            assert first_statement(from_inside) == "first"
        fill()
        assert len(log_files(tmp_path / "log")) > 1
        assert first_statement(from_outside) == "first"
    log.close()


def test_a_torn_line_does_not_spoil_the_next_record(tmp_path):
    write(tmp_path, "before")
    with (tmp_path / "log" / "fe.audit.log").open("a") as log:
        log.write('{"time":"2025-01-01T00:00:00.000000Z","stmt":"to')
    write(tmp_path, "after")
    assert reviewed(tmp_path) == ["before", "after"]


def test_segments_and_the_lines_after_them_give_each_record_once(tmp_path, monkeypatch):
    monkeypatch.setattr("qe.audit.upkeep.SEGMENT_BYTES", 100)
    monkeypatch.setattr("qe.audit.index._LONGEST_SEGMENT", 2000)
    folder, written = tmp_path / "log", list("abcdefgh")
    write(tmp_path, *written[:6], indexed=True)
    backdate(folder / "fe.audit.log", 2)
    write(tmp_path, written[6], indexed=True)
    write(tmp_path, written[7])
    assert len(list(folder.glob("index/*.parquet"))) == 3
    assert reviewed(tmp_path) == written
    write(tmp_path, audit_log_delete_age_days=1)
    assert len(list(folder.glob("index/*.parquet"))) == 1
    assert reviewed(tmp_path) == ["g", "h"]


@pytest.fixture(scope="module")
def server():
    with temporary_server(log_roll_size_mb=1, qe_slow_log_ms=0) as running:
        yield running


def test_the_table_reads_rotated_files_too(db):
    for n in range(40):
        db.run(f"DO {n}, '{'x' * 60_000}'")
    assert len(log_files(db.server.data_dir / "log")) >= 3
    counts = "SELECT COUNT(*), SUM(slow) FROM __internal_schema.audit_log WHERE stmt LIKE 'DO %'"
    assert db.rows(counts) == [(40, 40)]


def test_statements_are_refused_until_the_log_can_be_written_again(db):
    db.run("CREATE TABLE t (a INT)")
    log = db.server.data_dir / "log" / "fe.audit.log"
    log.unlink()
    log.mkdir()
    number, message = db.error("INSERT INTO t VALUES (1)")
    assert (number, "audit log cannot be written" in message) == (1026, True)
    with pytest.raises(db.connection.Error, match="audit log"):
        Client(db.server)
    log.rmdir()
    assert db.rows("SELECT * FROM t") == []
    logged = [(record["stmt"], record["state"]) for record in audit_records(db.server)]
    assert logged == [("INSERT INTO t VALUES (1)", "ERR"), ("", "ERR"), ("SELECT * FROM t", "EOF")]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_record_that_does_not_fit_is_not_acknowledged_and_not_lost(db):
    size = (db.server.data_dir / "log" / "fe.audit.log").stat().st_size
    pid = db.server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size + 100, limits[1]))
    try:
        assert db.error("SET @a = 1")[1].startswith("The statement ran, but")
        assert db.error("SET @a = 2")[1].startswith("The statement was refused")
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert db.value("SELECT @a") == 1
    assert [record["state"] for record in audit_records(db.server)[-3:]] == ["OK", "ERR", "EOF"]
