"""What the audit log costs a point query, and how long review questions take on a long log.

    python -m benchmarks.audit --records 1000000

The long log repeats, at later and later times, the records of real statements: a job that
rebuilds chains of tables, and reads of them.
"""

import argparse
import itertools
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import orjson
import psutil

from analysis.statement import OriginStatement
from benchmarks.measuring import connect, fresh_database, run, seconds
from fe.testing import temporary_server
from qe.audit.chain import Chain, Key
from qe.audit.files import CURRENT, log_files, log_folder
from qe.audit.log import AuditLog
from qe.audit.rendering import line_of, utc_text
from qe.audit.statement import StatementAudit
from qe.audit.upkeep import AuditUpkeep
from qe.server import ServerState
from qe.settings import Settings

CHAINS, STEPS, WIDTH = 50, 10, 20  # 10,000 edges
REBUILDS = 20
POINTS = (
    "CREATE DATABASE points",
    "USE points",
    "CREATE TABLE p (id INT PRIMARY KEY, name TEXT, n INT)",
    """INSERT INTO p WITH RECURSIVE r AS (SELECT 0 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 319)
    SELECT a.n * 320 + b.n, CONCAT('name ', a.n), b.n FROM r a, r b""",
)
LOOKUPS = [f"SELECT name, n FROM p WHERE id = {n * 97}" for n in range(1000)]
OPTIONS = (
    "--column customers.email --copies",
    "--column customers.email",
    "--unread-since 1d",
    "--summary --limit 10",
    "--verify",
)


def _within_the_server():
    """The CPU time of a point query's audit steps, and of all its way through the executor."""
    spent, whole = [], []

    def timed(method):
        def call(*arguments):
            start = time.thread_time()
            method(*arguments)
            spent[-1] += time.thread_time() - start

        return call

    steps = ("__init__", "require_writable", "announce", "conclude")
    timers = {name: timed(getattr(StatementAudit, name)) for name in steps}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ServerState(Settings(data_dir=Path(folder)))) as server,
        server.internal_connection("root", None) as root,
        mock.patch.multiple(StatementAudit, **timers),
    ):
        for sql in (*POINTS, *LOOKUPS):
            spent.append(0)
            start = time.process_time()
            outcome = root.executor(OriginStatement(sql)).execute()
            whole.append(time.process_time() - start)
            assert not isinstance(outcome, Exception), outcome
    return statistics.median(spent), statistics.median(whole)


def _over_the_wire():
    """The CPU time of server and client for one."""
    with temporary_server() as server:
        client, process = connect(server.port), psutil.Process(server.process.pid)
        run(client, *POINTS, *LOOKUPS[:10])
        start = sum(process.cpu_times()[:2]) + time.process_time()
        run(client, *LOOKUPS)
        return (sum(process.cpu_times()[:2]) + time.process_time() - start) / len(LOOKUPS)


def point_query():
    audit, executing = _within_the_server()
    print(f"The audit log takes {audit * 1e3:.3f} ms of a point query's CPU time")
    for part, total in (("in all", _over_the_wire()), ("in the executor", executing)):
        print(f"  of {total * 1e3:.3f} ms {part}: {audit / (total - audit):.1%} more than without")


def make_warehouse(server):
    client = fresh_database(server.port, "demo")
    columns = ["email", *(f"c{n}" for n in range(1, WIDTH))]
    for chain in range(CHAINS):
        names = [f"s{chain}" if chain else "customers", *(f"t{chain}_{n}" for n in range(STEPS))]
        names[1] = names[1] if chain else "daily_sales"
        run(client, f"CREATE TABLE {names[0]} AS SELECT {', '.join(f'1 AS {c}' for c in columns)}")
        for source, target in itertools.pairwise(names):
            run(client, f"CREATE TABLE {target} LIKE {source}")
            run(client, f"INSERT OVERWRITE TABLE {target} SELECT * FROM {source}")
            run(client, f"SELECT email, c1, c2 FROM {target} WHERE c3 = 1")
        run(client, f"SELECT email, c1, c2 FROM {names[0]} WHERE c3 = 1")
    assert run(client, "SELECT COUNT(*) FROM __internal_schema.column_lineage") == [(10_000,)]


def lengthen_log(data_dir, count):
    folder, chance = log_folder(data_dir), random.Random(1)
    records = [orjson.loads(line) for line in (folder / CURRENT).read_bytes().splitlines()]
    job = [record for record in records if record["copies"]]
    reads = [record for record in records if record["stmt"].startswith("SELECT email")]
    chain, start = Chain(log_files(folder), Key()), time.time()
    with (folder / CURRENT).open("ab") as log:
        for number in range(count):
            at = number % (count // REBUILDS)
            record = (job[at] if at < len(job) else chance.choice(reads)) | {
                "time": utc_text(start + number / 100),
                "query_id": f"{chance.getrandbits(64):016x}-{number:016x}",
                "user": f"user{chance.randrange(100)}",
                "query_time": round(chance.uniform(1, 9), 3),
            }
            del record["seq"], record["key_id"], record["hash"]
            line, head = chain.sealed(line_of(record))
            log.write(line)
            chain.written(head)


def make_index(data_dir):
    """As the server does while it writes."""
    settings = Settings(data_dir=data_dir, log_roll_size_mb=10**6)
    log = AuditLog(settings)
    AuditUpkeep(log, settings).extend_index()
    log.close()


def questions():
    manual = (Path(__file__).parents[1] / "docs" / "audit.md").read_text()
    return re.findall(r"```sql\n(SELECT.*?);\n```", manual, re.DOTALL)


def _report(work, cpu_seconds, title):
    cpu, start = cpu_seconds(), time.perf_counter()
    rows, took = work(), time.perf_counter() - start
    print(f"{took:5.2f} s, {cpu_seconds() - cpu:5.2f} s of CPU, {len(rows):5} rows: {title}")


def ask(data_dir, sql):
    """Just after a start."""
    with temporary_server(data_dir=data_dir) as server:
        client, process = connect(server.port), psutil.Process(server.process.pid)
        title = " ".join(sql.split())[:90]
        _report(lambda: run(client, sql), lambda: sum(process.cpu_times()[:2]), title)


def command(data_dir, options):
    words = [sys.executable, "-m", "fe", "audit", "--data-dir", data_dir, *options.split()]
    _report(
        lambda: subprocess.check_output(words).splitlines(),
        lambda: os.times().children_user + os.times().children_system,
        f"portico audit {options}",
    )


def review(data_dir):
    for sql in questions():
        ask(data_dir, sql)
    for options in OPTIONS:
        command(data_dir, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--records", type=int, default=1_000_000)
    count = parser.parse_args().records
    point_query()
    with tempfile.TemporaryDirectory() as scratch:
        data_dir = Path(scratch, "data")
        with temporary_server(data_dir=data_dir) as server:
            make_warehouse(server)
        lengthen_log(data_dir, count)
        size = sum(path.stat().st_size for path in log_files(log_folder(data_dir)))
        took = seconds(make_index, data_dir)
        print(f"{count} records, {size / 2**20:.0f} MB, indexed in {took:.1f} s")
        review(data_dir)


if __name__ == "__main__":
    main()
