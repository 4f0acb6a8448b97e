"""The engine reads and shifts rows as analysis does constants, which it computes in Python."""

import datetime as dt
import random

import pytest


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
