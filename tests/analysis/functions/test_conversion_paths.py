"""A literal is converted in Python and a column in the engine. Both must give the same."""

import random
from decimal import Decimal

import pytest

_PIECES = [*"0123456789" * 3, *"--..  e+_x:", "e-3", "00", "inf", "0b1"]
_DATES = [
    "2024-02-29",
    "2023-02-29",
    "0000-01-01",
    "0999-12-31",
    "24-1-2",
    "2024-1-02",
    "1970-01-01",
]
_CLOCKS = [
    "",
    " 10:11:12",
    "T23:59:59.9999995",
    " 24:00:00",
    " 1:2",
    " 10:11:12.5",
    " 10:11:60",
    "x",
]


def spellings():
    chance = random.Random(0)
    numbers = {"".join(chance.choices(_PIECES, k=chance.randint(0, 7))) for _ in range(120)}
    moments = [date + clock for date in _DATES for clock in _CLOCKS]
    edges = [
        "127.5",
        "-0.005",
        "-0",
        "1.005e2",
        "5e-3",
        "0x1F",
        "1_0",
        "nan",
        "1e400",
        "é",
        "23:59:59",
    ]
    return [*sorted(numbers), *moments, *edges]


@pytest.fixture
def texts(db):
    values = spellings()
    db.run("SET sql_mode = ''", "CREATE TABLE source (id INT, v VARCHAR(40))")
    db.run("INSERT INTO source VALUES " + ", ".join(f"({n}, '{v}')" for n, v in enumerate(values)))
    return values


@pytest.mark.parametrize(
    "type",
    [
        *(
            "TINYINT",
            "MEDIUMINT UNSIGNED",
            "BIGINT",
            "YEAR",
            "DECIMAL(5,2)",
            "DECIMAL(6,1) UNSIGNED",
        ),
        *("DOUBLE", "FLOAT", "DOUBLE(6,2)", "DATE", "DATETIME", "TIMESTAMP(1) NULL", "TIME"),
        *("CHAR(3)", "VARCHAR(3) CHARACTER SET ascii", "BINARY(2)", "ENUM('1','x')"),
    ],
)
@pytest.mark.parametrize("given", ["{}", "{} * 1"])
def test_a_column_stores_what_a_literal_stores(db, texts, type, given):
    if given != "{}":
        numbers = db.rows("SELECT v * 1 FROM source ORDER BY id")
        literals = [f"{Decimal(repr(number)):e}" for [number] in numbers]
    else:
        literals = [f"'{text}'" for text in texts]
    db.run(f"CREATE TABLE a (id INT, v {type})", "CREATE TABLE b LIKE a")
    db.run("INSERT INTO a VALUES " + ", ".join(f"({n}, {v})" for n, v in enumerate(literals)))
    db.run(f"INSERT INTO b SELECT id, {given.format('v')} FROM source")
    stored = "SELECT s.v, t.v FROM {} t JOIN source s USING (id) ORDER BY id"
    assert db.rows(stored.format("b")) == db.rows(stored.format("a"))


@pytest.mark.parametrize("type", ["SIGNED", "DECIMAL(6,2)", "DOUBLE", "DATETIME(6)", "TIME(1)"])
def test_a_column_casts_as_a_literal_does(db, texts, type):
    [folded] = db.rows("SELECT " + ", ".join(f"CAST('{text}' AS {type})" for text in texts))
    computed = db.rows(f"SELECT v, CAST(v AS {type}) FROM source ORDER BY id")
    assert computed == list(zip(texts, folded, strict=True))
