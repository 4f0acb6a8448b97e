"""The servers and tables that the parts of `make bench` share, and how a result is printed."""

import contextlib
import itertools
import math
import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb

from benchmarks import tpc, tpch
from benchmarks.measuring import fresh_database, run, seconds
from fe.testing import temporary_server
from tests.harness.reference_mysql import reference_mysql

ROUNDS = 5


def report(work, ours, theirs, other, target=""):
    def shown(time):
        return f"{time:.2f} s" if time >= 0.1 else f"{time * 1000:.3g} ms"

    times = f"{shown(ours):>9} {shown(theirs):>9} {other:7}"
    print(f"{work:42} {times} {ours / theirs:6.2f} x  {target}", flush=True)


def require_agreement(name, ours, theirs):
    """DuckDB divides in floating point, where MySQL rounds to four more places."""

    def same(left, right):
        if isinstance(right, float):
            return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-4)
        return left == right

    pairs = zip(itertools.chain(*ours), itertools.chain(*theirs), strict=True)
    if not all(itertools.starmap(same, pairs)):
        raise SystemExit(f"The answers to {name} differ")


def mysql_program(name):
    found = shutil.which(name, path=os.environ.get("MYSQL_BIN")) or shutil.which(name)
    if found is None:
        raise SystemExit(f"{name} is not in $MYSQL_BIN or on the PATH")
    return found


class Pair:
    """A database of one name in Portico, over the wire, and in bare DuckDB, on a file."""

    def __init__(self, bench, name):
        self.ours = fresh_database(bench.portico, name)
        self.bare = duckdb.connect(bench.folder / f"{name}.duckdb")
        self.bare.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self.load_times = []

    def load(self, schema, folder):
        for table, definition in schema.items():
            run(self.ours, definition)
            self.bare.execute(definition)
            load = tpch.load_statement(self.ours, table, folder)
            copy = (
                f"COPY {table} FROM ? (HEADER, NULLSTR '{tpc.NULL}')",
                [str(folder / f"{table}.csv")],
            )
            self.load_times.append(
                (seconds(run, self.ours, load), seconds(self.bare.execute, *copy))
            )
        return self

    def asking(self, sql, bare_sql=None):
        """The two contenders for a query."""
        return lambda: run(self.ours, sql), lambda: self.bare.execute(bare_sql or sql).fetchall()


@dataclass
class Bench:
    folder: Path
    cleanup: contextlib.ExitStack
    scale: float = 1

    @cached_property
    def portico(self):
        return self.cleanup.enter_context(temporary_server()).port

    @cached_property
    def mysql(self):
        server = reference_mysql(mysql_program("mysqld"), "--innodb-buffer-pool-size=2G")
        return self.cleanup.enter_context(server)

    @cached_property
    def tpch(self):
        return Pair(self, "tpch").load(tpch.schema(), tpc.data("tpch", self.scale))

    @cached_property
    def small_tpch(self):
        """Connections to Portico and MySQL, each with TPC-H at scale 0.1."""
        connections = [fresh_database(port, "small") for port in (self.portico, self.mysql)]
        for connection in connections:
            tpch.load(connection, tpc.data("tpch", 0.1))
        return connections
