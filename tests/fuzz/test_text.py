"""Any text at all is split, masked and digested, and parses or gets an error of SQL's."""

import contextlib
import random

import pytest

from analysis.base.errors import SqlError
from analysis.grammar import parse_statement
from analysis.syntax.digest import digest
from analysis.syntax.masking import mask_secrets
from analysis.syntax.splitter import split_statements

PIECES = [
    *"'\"`\\;#@.,()[]{}=<>-*/?$:!|&_ \n\t\0\x1c\xa0é\udcff019exbnN",
    *("/*", "*/", "/*!", "/*!50000", "/*+", "-- ", "@@", "0x", "''", "://", "_binary", "9" * 5000),
    *("SELECT ", "SET ", "CREATE USER ", "CREATE CATALOG ", "PASSWORD ", " FOR ", "secret"),
    *(" IDENTIFIED ", " BY ", " WITH ", " INTERVAL ", "SET_VAR(", " FROM ", " LIMIT "),
]


@pytest.mark.parametrize("mode", ["", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES"])
def test_random_text(mode, seed):
    chance, modes = random.Random(f"{seed} {mode}"), frozenset({mode})
    for _ in range(4000):
        pieces = chance.choices(PIECES, k=chance.randint(0, 12))
        text = chance.choice(["", "SELECT "]) + "".join(pieces)
        statements = [statement for statement, _ in split_statements(text, lambda: modes)]
        assert "".join("".join(statements).replace(";", "").split()) == "".join(
            text.replace(";", "").split()
        )
        for statement in statements:
            assert len(digest(mask_secrets(statement, modes), modes)) == 32
            with contextlib.suppress(SqlError):
                parse_statement(statement, modes)
