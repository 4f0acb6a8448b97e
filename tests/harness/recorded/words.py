"""The little that the harness knows of SQL. It does not use the parser that it tests."""

import re
from itertools import pairwise

TOKEN = re.compile(
    r"""(?P<skip> '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" | `[^`]*`
                | /\*(?!!).*?\*/ | (?:--\s|\#)[^\n]* )
        | \w+ | [()]""",
    re.VERBOSE | re.DOTALL,
)


def tokenize(sql: str) -> list[str]:
    """Return the words and parentheses that are outside quotes and comments."""
    return [match[0].upper() for match in TOKEN.finditer(sql) if not match["skip"]]


def is_ordered(sql: str) -> bool:
    """Say whether the outermost query has ORDER BY."""
    tokens = tokenize(sql)
    while True:
        depth = 0
        outer = []
        for token in tokens:
            depth -= token == ")"
            if depth == 0:
                outer.append(token)
            depth += token == "("
        if outer != ["(", ")"]:
            return ("ORDER", "BY") in pairwise(outer)
        tokens = tokens[1:-1]


def counts_rows(sql: str) -> bool:
    """Say whether affected rows are compared; for DDL they depend on the storage engine."""
    return next(iter(tokenize(sql)), "") in ("INSERT", "REPLACE", "UPDATE", "DELETE", "WITH")
