"""The engine reads and shifts rows as analysis does constants, which it computes in Python."""

import datetime as dt
import random

import pytest

from qe.engines.duckdb.python.strings import inet_aton


def require_agreement(db, types, rows, form):
    """`rows` are constants for columns of the `types`, and `form` is an expression of a row."""
    names = [f"c{n}" for n in range(len(types))]
    columns = ", ".join(f"{name} {type}" for name, type in zip(names, types, strict=True))
    values = ", ".join(f"({id}, {', '.join(row)})" for id, row in enumerate(rows))
    db.run(f"CREATE TABLE t (id INT, {columns})", f"INSERT INTO t VALUES {values}")
    [exact] = db.rows("SELECT " + ", ".join(form.format(*row) for row in rows))
    quick = db.rows(f"SELECT {form.format(*names)} FROM t ORDER BY id")
    assert dict(zip(rows, quick, strict=True)) == dict(zip(rows, zip(exact), strict=True))


@pytest.mark.parametrize("target", ["SIGNED", "UNSIGNED", "DECIMAL(12, 2)"])
def test_text_as_a_number(db, target):
    chance = random.Random(1)
    texts = [str(each + step) for each in (10**10, 10**18, 2**63, 2**64) for step in (-1, 0)]
    texts += ["".join(chance.choices("0059..-_ex ", k=chance.randrange(5))) for _ in range(150)]
    require_agreement(db, ["TEXT"], [(repr(text),) for text in texts], f"CAST({{0}} AS {target})")


@pytest.mark.parametrize(("unit", "far"), [("DAY", 109_500), ("MONTH", 3600), ("HOUR", 2_628_000)])
def test_steps_near_the_ends_of_the_calendar(db, unit, far):
    days = ["0399-12-31", "0400-01-01", "2024-01-31", "9600-01-01", "9600-01-02", "9999-12-31"]
    steps = [0, 1, -1, far, far + 1, -far, -far - 1, 2 * far, 10**9]
    rows = [(f"DATE '{day}'", str(step)) for day in days for step in steps]
    require_agreement(db, ["DATE", "BIGINT"], rows, f"{{0}} + INTERVAL {{1}} {unit}")


def test_seconds_with_a_fraction(db):
    seconds = [
        "0.0000006",
        "-1.9999995",
        "99999999999.9999999",
        "100000000000.0000001",
        "12.3456784",
    ]
    rows = [(each,) for each in seconds]
    require_agreement(db, ["DECIMAL(20, 7)"], rows, "DATE '2000-01-01' + INTERVAL {0} SECOND")


@pytest.mark.parametrize("format", ["%X%V %W", "%x%v %W"])
def test_dates_by_their_weeks(db, format):
    chance = random.Random(2)
    names = [f"{dt.date(2024, 1, day):%A}" for day in range(1, 8)] + ["mon"]
    weeks = [
        (year, week) for year in (1000, *range(2015, 2027), 9999) for week in (0, 1, 27, 53, 54)
    ]
    rows = [(f"'{year}{week:02} {chance.choice(names)}'",) for year, week in weeks]
    require_agreement(db, ["TEXT"], rows, f"STR_TO_DATE({{0}}, '{format}')")


def test_hours_of_twelve(db):
    hours = ["0", "00", "1", "09", "11", "12", "13"]
    rows = [(f"'2/29/2024 {hour}:05 {half}'",) for hour in hours for half in ("AM", "PM", "pm")]
    require_agreement(db, ["TEXT"], rows, "STR_TO_DATE({0}, '%m/%d/%Y %h:%i %p')")


def test_years_of_two_digits(db):
    rows = [(f"'01.03.{year}T10Z'",) for year in ("00", "68", "69", "70", "99", "7")]
    require_agreement(db, ["TEXT"], rows, "STR_TO_DATE({0}, '%d.%m.%yT%HZ')")


def test_times_without_seconds(db):
    rows = [
        (f"'2024-02-29{clock}'",) for clock in (" 00:00", "T23:59", " 23:60", " 24:00", " 9:05")
    ]
    require_agreement(db, ["TEXT"], rows, "CAST({0} AS DATETIME)")


def test_doubles_as_decimals_and_integers(db):
    chance = random.Random(3)
    doubles = [0.5, 1.5, -2.5, 1.005, 2.675, 99999999.995, 999999999999999872.0, 1e18, 1e30, 1e-9]
    doubles += [round(chance.uniform(-1, 1) * 10 ** chance.randrange(12), 3) for _ in range(150)]
    rows = [(f"{each:.17e}",) for each in doubles]
    forms = "CAST({0} AS DECIMAL(10, 2)), ' ', CAST({0} AS DECIMAL(30, 2)), ' ', {0} | 0"
    require_agreement(db, ["DOUBLE"], rows, f"CONCAT({forms})")


def test_dates_as_text(db):
    moments = ["0001-01-01 00:00:00", "0999-12-31 23:59:59", "9999-12-31 23:59:59"]
    rows = [(f"DATE '{each[:10]}'", f"TIMESTAMP '{each}'") for each in moments]
    require_agreement(db, ["DATE", "DATETIME"], rows, "CONCAT({0}, {1}, {0} + 0, {1} + 0)")


def test_hexadecimal_numbers_and_addresses(db):
    texts = ["", "0", "fF", "F" * 16, "1" + "0" * 16, "-1", "1g", "0.0.0.0", "255.255.255.255"]
    texts += ["010.1.2.3", "1.2.3.256", "127.1"]
    db.run("CREATE TABLE t (s TEXT, sixteen INT DEFAULT 16)")
    db.run(f"INSERT INTO t (s) VALUES {', '.join(f'({each!r})' for each in texts)}")
    assert db.rows("SELECT CONV(s, 16, 10) FROM t") == db.rows("SELECT CONV(s, sixteen, 10) FROM t")
    assert db.rows("SELECT INET_ATON(s) FROM t") == [(inet_aton(each),) for each in texts]


@pytest.mark.parametrize("pattern", ["a$", r"a\b", "(?m)a$", "(?m)^a"])
def test_anchors_beside_line_ends_and_letters(db, pattern):
    chance = random.Random(4)
    texts = [
        "".join(chance.choices("aa é\n\r\x85\u2028", k=chance.randrange(4))) for _ in range(200)
    ]
    db.run("CREATE TABLE t (s TEXT, pattern TEXT)")
    with db.connection.cursor() as cursor:
        cursor.executemany("INSERT INTO t VALUES (%s, %s)", [(text, pattern) for text in texts])
    quick = db.rows("SELECT s REGEXP %s FROM t", [pattern])
    assert quick == db.rows("SELECT s REGEXP pattern FROM t")


@pytest.mark.parametrize("key", ["DATE_FORMAT(d, '%Y-%b')", "YEAR(d), WEEK(d)", "d > '2024-06-01'"])
def test_totals_by_day_add_up_to_those_of_the_rows(db, key):
    chance = random.Random(5)
    days = ["NULL", *(f"'{dt.date(2024, 1, 1) + dt.timedelta(n * 3)}'" for n in range(150))]
    rows = (
        f"({chance.choice(days)}, {chance.choice(['NULL', 0.5, -7, 99.99])})" for _ in range(600)
    )
    db.run(
        "SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci",
        "CREATE TABLE t (d DATE, n DECIMAL(4, 2))",
        f"INSERT INTO t VALUES {', '.join(rows)}",
    )
    totals = f"SELECT {key}, COUNT(*), COUNT(n), SUM(n), AVG(n), MIN(n), MAX(d)"
    rest = f"FROM t WHERE n <=> NULL OR n > 0 GROUP BY {key} HAVING COUNT(*) > 1 ORDER BY {key}"
    by_rows = db.rows(f"{totals}, COUNT(DISTINCT n) {rest}")  # which cannot be added up
    assert db.rows(f"{totals} {rest}") == [row[:-1] for row in by_rows]
