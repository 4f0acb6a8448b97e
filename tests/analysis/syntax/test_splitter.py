import random

import pytest

from analysis.syntax import lexical
from analysis.syntax.splitter import split_statements
from tests.harness.sql_generator import generate


def split(text, *modes):
    pieces = list(split_statements(text, lambda: frozenset(modes)))
    assert [is_last for _, is_last in pieces] == [False] * (len(pieces) - 1) + [True]
    return [piece for piece, _ in pieces]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("", [""]),
        (" ; ", [""]),
        ("a; b ;; \n", ["a", "b"]),
        ("a;;b", ["a", ";", "b"]),
        ("a; -- done", ["a", "-- done"]),
        ("a -- ;\n b # ;\n /* ; */; c", ["a -- ;\n b # ;\n /* ; */", "c"]),
        ("1--1; b", ["1--1", "b"]),
        (r"""'a;\';' "b;"";" `c;\`; d""", [r"""'a;\';' "b;"";" `c;\`""", "d"]),
        ("/*!50700 '*/;' */; b", ["/*!50700 '*/;' */", "b"]),
        ("/*!99999 ; ' */; b", ["/*!99999 ; ' */", "b"]),
        ("a; 'open; b", ["a", "'open; b"]),
        ("a; /* open; b", ["a", "/* open; b"]),
    ],
)
def test_splitting(text, pieces):
    assert split(text) == pieces


def test_each_statement_is_cut_in_the_mode_that_the_one_before_left():
    modes = set()
    pieces = split_statements(r"""'\';'; '\'; "\"; d""", lambda: frozenset(modes))
    assert next(pieces) == (r"'\';'", False)
    modes.add("NO_BACKSLASH_ESCAPES")
    assert next(pieces) == (r"'\'", False)
    modes = {"ANSI_QUOTES"}
    assert list(pieces) == [(r'"\"', False), ("d", True)]


@pytest.mark.parametrize("step", [2, 3, 7, lexical.STEP])
def test_joined_statements_come_apart_wherever_a_step_ends(step, monkeypatch):
    monkeypatch.setattr(lexical, "STEP", step)
    chance = random.Random(step)
    statements = [f"/* ; */ {generate(chance, '<expr>', depth=4)} -- ;\n 1" for _ in range(300)]
    assert split(";".join(statements)) == statements
