"""`to_sql()` of any statement parses back to the same statement."""

import ast
import inspect
import random
from pathlib import Path

import pytest

from analysis.errors import SqlError
from analysis.statement import Statement
from analysis.syntax.parser import parse_statement
from tests.sql_generator import damaged, generate, recorded_statements

# Where generated expressions and queries stand within other statements.
HOSTS = [
    "<query>",
    "DO <expr>",
    "SET @a = <expr> , SESSION sql_mode = ( <expr> )",
    "SHOW FULL TABLES FROM d WHERE <expr>",
    "INSERT INTO t ( a ) VALUES ( <list> ) ON DUPLICATE KEY UPDATE a = <expr>",
    "REPLACE INTO t ( a ) <query>",
    "UPDATE <from> SET a = <expr> <where>?",
    "DELETE FROM t <where>? <order>? LIMIT 1",
    "CREATE VIEW v AS <query>",
    "CREATE TABLE t ( a INT DEFAULT ( <expr> ) , b INT AS ( <expr> ) , CHECK ( <expr> ) )",
    "CREATE TABLE t AS <query>",
]


def parsed(sql):
    try:
        return parse_statement(sql).statement
    except SqlError:
        return None


def assert_round_trip(statement):
    text = statement.to_sql()
    assert parse_statement(text).statement == statement, text


def strings_in_tests():
    """Every string in the tests, with a name in each gap of an f-string. Many are statements."""
    for path in sorted(Path(__file__).parents[2].rglob("test_*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "x" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


@pytest.fixture(scope="module")
def written():
    recorded = [sql for file in recorded_statements().values() for sql in file]
    return {sql: each for sql in (*recorded, *strings_in_tests()) if (each := parsed(sql))}


def concrete(kind):
    for subclass in kind.__subclasses__():
        yield from concrete(subclass)
        if not inspect.isabstract(subclass) and not subclass.__subclasses__():
            yield subclass.__name__


def test_every_statement_that_the_tests_hold(written):
    for statement in written.values():
        assert_round_trip(statement)


def test_the_tests_hold_a_statement_of_every_class(written):
    assert set(concrete(Statement)) - {type(each).__name__ for each in written.values()} == set()


def test_damaged_statements_that_still_parse(written):
    for sql in written:
        if statement := parsed(damaged(random.Random(sql), sql)):
            assert_round_trip(statement)


@pytest.mark.parametrize("host", HOSTS)
def test_generated_statements(host):
    chance = random.Random(host)
    statements = [parsed(generate(chance, host, depth=chance.randint(3, 6))) for _ in range(100)]
    assert statements.count(None) < 20
    for statement in filter(None, statements):
        assert_round_trip(statement)
