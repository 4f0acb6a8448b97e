"""A constant path is followed by the engine, and one from a column by Python. Both must agree."""

import random

import pytest

SCALARS = [
    *("0", "2", "-7", "22", "18446744073709551615", "2.0", "0.1", "1e15", "1e22", "1e-7"),
    *("123456789012345.6", "0.00001", "true", "false", "null"),
    *('""', '"2"', '"x"', '"a, b"', '", "', '"é"', r'"q\"x\""', r'"\u001f"', r'"\"a\": 1.5"'),
]
DECIMALS = ["1.50", "2.00", "-0.10", "9007199254740993.25", "10000000000000000000000.5"]
PATHS = [
    "$",
    "$.a",
    "$.b.a",
    "$[0]",
    "$[1]",
    "$.a[last]",
    "$.a[0].b",
    "$[*]",
    "$.a[*].b",
    "$[*][*]",
]


def text_of(chance, depth=2):
    kind = chance.randrange(4 if depth else 1)
    if not kind:
        return chance.choice(SCALARS)
    items = [text_of(chance, depth - 1) for _ in range(chance.randrange(4))]
    if kind == 1:
        return f"[{','.join(items)}]"
    keys = chance.choices(['"a"', '"a"', '"b"', '"b"', r'"\u0061"', r'"x\"a"'], k=len(items))
    return " {" + " ,".join(map(":".join, zip(keys, items, strict=True))) + "}"


@pytest.fixture
def documents(db):
    chance = random.Random(1)
    db.run("CREATE TABLE t (id INT, given TEXT, doc JSON, nothing TEXT DEFAULT (''))")
    rows = [(id, text := text_of(chance), text) for id in range(400)] + [(400, None, None)]
    with db.connection.cursor() as cursor:
        cursor.executemany("INSERT INTO t (id, given, doc) VALUES (%s, %s, %s)", rows)
    shapes = ["{0}", "JSON_ARRAY(2, {0})", "JSON_OBJECT('a', {0}, 'b', JSON_OBJECT('a', 1.5))"]
    shapes += ["JSON_OBJECT('a', {0})", "JSON_OBJECT('a', JSON_ARRAY({0}))"]
    made = [shape.format(f"CAST({each} AS JSON)") for shape in shapes for each in DECIMALS]
    values = ", ".join(f"({id}, {doc})" for id, doc in enumerate(made, 500))
    db.run(f"INSERT INTO t (id, doc) VALUES {values}")
    return db


def require_agreement(db, forms, constants):
    """In each form, {} is a constant. Joined to an empty column, it is known only row by row."""
    for constant in constants:
        quick, exact = (
            db.rows(f"SELECT id, {', '.join(f.format(sql) for f in forms)} FROM t ORDER BY id")
            for sql in (f"'{constant}'", f"CONCAT('{constant}', nothing)")
        )
        assert quick == exact, constant


def test_values_are_found_and_spelled_alike(documents):
    found = "JSON_EXTRACT(doc, {0})"
    forms = [found, f"JSON_UNQUOTE({found})", f"{found} + 0", f"{found} IS NULL"]
    forms += [f"JSON_LENGTH({found})", f"DENSE_RANK() OVER (ORDER BY {found})"]
    require_agreement(documents, [*forms, "JSON_EXTRACT(given, {0})"], PATHS)


def test_members_of_arrays_are_seen_alike(documents):
    forms = ["JSON_CONTAINS(doc, {0})", "JSON_CONTAINS(doc, {0}, '$.a')"]
    require_agreement(
        documents, forms, ["2", "-7", '"x"', '"2"', '", "', '"a, b"', '{"a": "x"}', '["x"]']
    )


@pytest.mark.parametrize(
    "text", ['{"a": 1,}', "[1, ]", '{"a": NaN}', "-Infinity", "[1e999]", "[" * 101 + "]" * 101]
)
def test_text_that_only_the_engine_would_read_is_refused(db, text):
    db.run("CREATE TABLE t (given TEXT)", f"INSERT INTO t VALUES ('{text}')")
    assert db.error("SELECT JSON_EXTRACT(given, '$.a') FROM t")[0] in (3141, 3157)
    assert db.error("SELECT JSON_VALUE(given, '$.a') FROM t")[0] in (3141, 3157)
    assert db.value("SELECT JSON_VALID(given) FROM t") == text.startswith("[[")
