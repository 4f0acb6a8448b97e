import csv
import datetime as dt
import io
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from analysis.inspection.access import Access
from qe.audit.event import AuditEvent
from qe.audit.index import AuditIndex
from qe.audit.log import AuditLog
from qe.audit.selection import Selection, parse_time
from qe.settings import Settings

AUDIT = [sys.executable, "-m", "fe", "audit", "--data-dir"]
ROOT = Path(__file__).parents[2]
HOSTILE = "=cmd|' /C calc'!A0\x1b[2J\x9b\u202e\r\n"
NOON = dt.datetime(2025, 3, 1, 12, tzinfo=dt.UTC).timestamp()
EMAILS = Access(("shop.customers",), ("shop.customers.email",))


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's [a=1]")
    log = AuditLog(Settings(data_dir=folder, qe_slow_log_ms=19))
    for n in range(1, 21):
        log.write(AuditEvent(NOON + n, f"q{n}", user="ann", stmt=f"SELECT {n}", query_time=n))
    log.write(AuditEvent(NOON + 3600, "read", user="bob", stmt="TABLE customers", access=EMAILS))
    log.write(AuditEvent(time.time(), "bad", user="@eve", db="hr", state="ERR", stmt=HOSTILE))
    log.close()
    with (folder / "log" / "fe.audit.log").open("a") as file:
        file.write('{"time":"2025-03-01T1')
    return folder


def audit(*arguments):
    command = [*AUDIT, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, cwd=ROOT, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_filters(data_dir):
    index = AuditIndex(data_dir)
    for selection, expected in [
        (Selection(user="bob"), "read"),
        (Selection(user="bob' OR '' = '\0"), ""),
        (Selection(database="hr"), "bad"),
        (Selection(database="shop"), "read"),
        (Selection(table="customers"), "read"),
        (Selection(table="tomers"), ""),
        (Selection(column="Customers.EMAIL"), "read"),
        (Selection(column="other.customers.email"), ""),
        (Selection(state="ERR"), "bad"),
        (Selection(slow=True), "q20"),
        (Selection(text="select 2"), "q2 q20"),
        (Selection(since=parse_time("1h")), "bad"),
        (Selection(since=parse_time("2025-03-01T14:30+02:00")), "read bad"),
        (Selection(until=parse_time("2025-03-01 12:00:03")), "q1 q2"),
    ]:
        found = [row["query_id"] for row in index.review().in_order(selection)]
        assert found == expected.split(), selection


def test_json_gives_the_records_back_and_a_torn_line_is_reported(data_dir):
    status, output, errors = audit(data_dir, "--format", "json", "--limit", 2)
    assert (status, errors) == (0, "portico: skipped 1 torn or unreadable line in fe.audit.log\n")
    logged = (data_dir / "log" / "fe.audit.log").read_bytes().split(b"\n")[-2]
    assert [json.loads(line)["query_id"] for line in output.splitlines()] == ["read", "bad"]
    assert json.loads(output.splitlines()[1]) == json.loads(logged)
    assert output.isascii()


def test_the_summary(data_dir):
    _, output, _ = audit(data_dir, "--summary", "--format", "csv", "--user", "ann")
    [row] = csv.DictReader(io.StringIO(output))
    assert list(row.values())[1:] == ["20", "0", "210.0", "19.0", "SELECT 20"]
    assert len(audit(data_dir, "--summary")[1].splitlines()) == 1 + 3


def test_logged_text_stays_inert(data_dir):
    _, table, _ = audit(data_dir, "--state", "err")
    assert table.splitlines()[1].endswith(r"!A0\u001b[2J\u009b\u202e\u000d\n")
    [row] = csv.DictReader(io.StringIO(audit(data_dir, "--db", "hr", "--format", "csv")[1]))
    assert (row["user"], row["stmt"][:5], row["stmt"].isascii()) == ("'@eve", "'=cmd", True)


def test_bad_input_gets_one_line(data_dir, tmp_path):
    for arguments, cause in [
        ([tmp_path], "there is no audit log"),
        ([data_dir, "--since", "soon"], "'soon' is not a time"),
        ([data_dir, "--state", "fine"], "is not a state"),
    ]:
        status, _, errors = audit(*arguments)
        assert (status, errors.count("\n"), cause in errors) == (1, 1, True), errors


def test_follow_misses_nothing_across_rotations(tmp_path):
    log = AuditLog(Settings(data_dir=tmp_path, log_roll_size_mb=1))
    log.write(AuditEvent(time.time(), "first", user="ann"))
    command = [*AUDIT, str(tmp_path), "--follow", "--user", "ann", "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as follower:
        give_up = threading.Timer(60, follower.kill)
        give_up.start()
        try:
            assert json.loads(follower.stdout.readline())["query_id"] == "first"
            for n in range(60):
                log.write(
                    AuditEvent(time.time(), str(n), user=("ann", "bob")[n % 2], stmt=" " * 60_000)
                )
            followed = [json.loads(follower.stdout.readline())["query_id"] for _ in range(30)]
        finally:
            give_up.cancel()
            follower.terminate()
            log.close()
    assert followed == [str(n) for n in range(0, 60, 2)]
