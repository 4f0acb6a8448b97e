import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.inspection.shapes import shape_of
from analysis.syntax.digest import digest
from analysis.syntax.lexical import STEP

SHAPES = [
    ["SELECT 1", "select  -2.5e3", "SELECT 'a''b' 'c'", "SELECT _binary 0x41", "SELECT NULL"],
    ["SELECT a", "SELECT `a` -- note", "/* c */ SELECT/*! a */"],
    ["SELECT a1"],
    ["SELECT 2fa"],
    ["SELECT 1, 2", "SELECT x'41', ?"],
    ["SELECT a - 1", "SELECT a-2", "SELECT a - -3"],
    ["SELECT a + 1"],
    ["SELECT a IS NULL"],
    ["SELECT a IS TRUE"],
    ["SELECT a IN (1) OR b", "SELECT a IN (1, 'x', -3, NULL) OR b", "SELECT a IN (1 , N'x') OR b"],
    ["SELECT a IN (1) OR c", f"SELECT a IN ({'1,' * STEP}1) OR c"],
    ["SELECT a FROM t LIMIT 1", f"SELECT a{' ' * 3 * STEP}FROM t LIMIT 22"],
    [
        "SELECT f(1) FROM t",
        f"SELECT f('{'x' * 3 * STEP}') FROM t",
        f"SELECT f(0x{'a' * 3 * STEP}) FROM t",
    ],
    [
        "INSERT INTO t VALUES (1, 'a')",
        "INSERT INTO t VALUES (2,NULL),\n(3,'),('),(4,_binary 'x')",
        "INSERT INTO t VALUES " + "(1,'it\\'s'), " * STEP + "(2,'')",
    ],
    ["INSERT INTO t VALUES (1, NOW())"],
    ["INSERT INTO t VALUES (1), (2) ON DUPLICATE KEY UPDATE a = 1"],
]


@pytest.mark.parametrize("statements", SHAPES, ids=lambda statements: statements[0])
def test_statements_that_differ_only_in_literals_share_a_digest(statements):
    assert len({digest(statement) for statement in statements}) == 1


def test_other_statements_do_not():
    assert len({digest(statements[0]) for statements in SHAPES}) == len(SHAPES)


def test_double_quotes_follow_the_mode():
    assert digest('SELECT "a"') == digest("SELECT 1")
    assert digest('SELECT "a"', frozenset({"ANSI_QUOTES"})) == digest("SELECT a")


_PIECES = [
    "a",
    "`= 1 `",
    "=",
    "<>",
    "- ",
    "1",
    "1.5",
    "'x'",
    "'= 2 '",
    "''",
    " ",
    "(",
    ")",
    ",",
    "N",
]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
def test_a_text_has_the_digest_of_its_shape(text):
    assert digest(shape_of(text)[0]) == digest(text)
