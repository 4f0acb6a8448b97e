"""The parts of `make bench` that set Portico's queries beside bare DuckDB's."""

import datetime as dt
import statistics
import tomllib

import pymysql

from benchmarks import tpc
from benchmarks.bench import ROUNDS, Pair, report, require_agreement
from benchmarks.measuring import in_turns, run, seconds
from benchmarks.tpch import QUERIES

FEW_ROUNDS = 3


def _ratio(timed):
    _, (ours, theirs) = timed
    return ours / theirs


def _report_worst(times, target=""):
    name, pair = max(times.items(), key=_ratio)
    report(f"  its worst query, {name}", *pair, "DuckDB", target)


def _totals(pairs):
    return map(sum, zip(*pairs, strict=True))


def _cases(pair, file):
    """The times of each case of a file, after its setup."""
    definition = tomllib.loads((QUERIES / file).read_text())
    run(pair.ours, *definition["setup"]["mysql"])
    for statement in definition["setup"]["duckdb"]:
        pair.bare.execute(statement)
    for name, case in definition["cases"].items():
        form = definition.get("form", "{}")
        sql = form.format(case["mysql"]), form.format(case.get("duckdb", case["mysql"]))
        yield name, in_turns(FEW_ROUNDS, *pair.asking(*sql))


def _report_cases(title, times, mean_target="", worst_target=""):
    for name, pair in sorted(times.items(), key=_ratio, reverse=True):
        report(f"  {name}", *pair, "DuckDB")
    means = map(statistics.geometric_mean, zip(*times.values(), strict=True))
    report(f"{title}, geometric mean of {len(times)}", *means, "DuckDB", mean_target)
    _report_worst(times, worst_target)


def everyday(bench):
    times = dict(_cases(bench.tpch, "everyday.toml"))
    _report_cases("Everyday", times, "at most 1.5", "at most 4")
    times = dict(_cases(bench.tpch, "everyday_more.toml"))
    _report_cases("More of those kinds", times, "at most 1.7", "at most 6")


def primitives(bench):
    _report_cases("Primitives", dict(_cases(Pair(bench, "primitives"), "primitives.toml")))


def tpch(bench):
    pair, title = bench.tpch, f"TPC-H {bench.scale:g}"
    report(f"LOAD DATA LOCAL, {title}", *_totals(pair.load_times), "DuckDB", "at most 1.5")
    first, later = [], {}
    for name, sql in tpc.queries("tpch").items():
        both = pair.asking(sql)
        first.append(in_turns(1, *both))
        later[name] = in_turns(ROUNDS, *both)
        require_agreement(name, *(answer() for answer in both))
    report(f"{title}, first run", *_totals(first), "DuckDB")
    report(title, *_totals(later.values()), "DuckDB", "at most 1.2")
    _report_worst(later)


def tpcds(bench):
    """Only the rows are counted, since quotients and the place of NULL differ by design."""
    pair = Pair(bench, "tpcds")
    run(pair.ours, "SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES,PIPES_AS_CONCAT')")
    pair.load(tpc.tpcds_schema(), tpc.data("tpcds", bench.scale))
    times = {}
    for name, sql in tpc.queries("tpcds").items():
        both = pair.asking(sql)
        try:
            ours, theirs = (len(answer()) for answer in both)
        except pymysql.Error as refusal:
            print(f"  {name} is left out: {refusal.args[1].splitlines()[0][:80]}")
            continue
        if ours != theirs:
            print(f"  {name} gives {ours} rows, and {theirs} in DuckDB")
        times[name] = in_turns(FEW_ROUNDS, *both)
    title = f"TPC-DS {bench.scale:g}, {len(times)} queries"
    report(title, *_totals(times.values()), "DuckDB", "at most 1.1")
    _report_worst(times, "at most 2")


def partitions(bench):
    """`lineitem`, with its rows spread in no order over the months of two years."""
    ours = bench.tpch.ours
    ends = (dt.date(2024 + month // 12, month % 12 + 1, 1) for month in range(1, 25))
    ranges = ", ".join(f"PARTITION p{n} VALUES LESS THAN ('{end}')" for n, end in enumerate(ends))
    columns = "(day DATE NOT NULL, mode VARCHAR(10), quantity DECIMAL(15,2), price DECIMAL(15,2))"
    day = "DATE '2024-01-01' + INTERVAL l_partkey % 731 DAY"
    rows = f"SELECT {day}, l_shipmode, l_quantity, l_extendedprice FROM lineitem"
    run(ours, f"CREATE TABLE whole {columns}")
    run(ours, f"CREATE TABLE parted {columns} PARTITION BY RANGE COLUMNS (day) ({ranges})")
    loads = [seconds(run, ours, f"INSERT INTO {table} {rows}") for table in ("parted", "whole")]
    report("Filling 24 partitions", *loads, "none")

    def totals(source):
        sql = f"SELECT mode, SUM(quantity), SUM(price) FROM {source} GROUP BY 1 ORDER BY 1"
        return lambda: run(ours, sql)

    march = "WHERE day >= '2025-03-01' AND day < '2025-04-01'"
    for how, source in (("its dates", f"parted {march}"), ("name", "parted PARTITION (p14)")):
        both = totals(source), totals(f"whole {march}")
        require_agreement("a partition's totals", *(answer() for answer in both))
        report(f"One of 24 partitions, by {how}", *in_turns(21, *both), "none", "at most 0.3")
