r"""Reads and writes the `.test` files of tests/sql: statements, with MySQL's outcomes.

A file runs in a fresh database on a fresh connection, as root. A statement ends at the first line
that ends with ";", and its outcome follows on lines that start with ">". To add a case, write the
statement alone and run `python -m tests.harness.record MYSQL_PORT FILE`.

    # A comment.
    setup CREATE TABLE t (a INT, s TEXT);     <- must succeed, and has no outcome

    INSERT INTO t VALUES (3, 'x');
    > ok 1                                    <- affected rows, for DML only

    SELECT a / 2, s FROM t;
    > columns a / 2 | s
    > types   decimal | text
    > row     1.5000 | x

    SELECT b FROM t;
    > error 1054

A cell is the text sent on the wire. NULL is SQL's NULL, (empty) is the empty string, and \xNN is a
byte that would otherwise be invisible or ambiguous.

A known difference keeps MySQL's outcome, and a last line with a mark and the reason:

    > refused CHECKSUM TABLE is not supported <- Portico gives an error
    > differs YEAR() is signed                <- Portico gives any other outcome

Its test fails once Portico matches MySQL. No mark excuses an internal error or a lost connection.

A file can ask for what it needs:

    server sql_dialect = doris;               <- a setting: the file gets a Portico of its own
    setup portico SET sql_dialect = 'doris';  <- runs on Portico only
    setup mysql SET sql_mode = '';            <- runs on MySQL only, while recording
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.harness.recorded.outcomes import Outcome, format_outcome, parse_outcome

FILES = sorted((Path(__file__).parents[2] / "sql").glob("*.test"))

_PREFIX = re.compile(r"(?:(server|setup(?: portico| mysql)?) )?(.*);", re.DOTALL)
_KNOWN = re.compile(r"(differs|refused) +(\S.*)")


@dataclass(frozen=True)
class KnownDifference:
    mark: str
    reason: str

    def __str__(self) -> str:
        return f"{self.mark} {self.reason}"


@dataclass
class Case:
    line: int
    comments: list[str]
    prefix: str | None
    sql: str
    expected: Outcome | None
    known: KnownDifference | None

    @property
    def is_setup(self) -> bool:
        return self.prefix is not None

    def __str__(self) -> str:
        statement = f"{self.prefix} {self.sql};" if self.prefix else f"{self.sql};"
        outcome = format_outcome(self.expected) if self.expected else []
        notes = [*outcome, self.known] if self.known else outcome
        return "\n".join([*self.comments, statement, *(f"> {note}" for note in notes)])


@dataclass
class Recording:
    path: Path
    cases: list[Case]
    last_comments: list[str]

    @property
    def settings(self) -> dict[str, str]:
        pairs = (case.sql.partition("=") for case in self.cases if case.prefix == "server")
        return {key.strip(): value.strip() for key, _, value in pairs}

    def cases_for(self, server: str) -> Iterator[Case]:
        """The statements that run on "portico" or on "mysql"."""
        return (case for case in self.cases if case.prefix in (None, "setup", f"setup {server}"))

    def __str__(self) -> str:
        blocks = [*map(str, self.cases), "\n".join(self.last_comments)]
        return "\n\n".join(filter(None, blocks)) + "\n"


def read(path: Path) -> Recording:
    lines = [*path.read_text(encoding="utf-8").split("\n"), ""]
    cases: list[Case] = []
    comments: list[str] = []
    at = 0
    while at < len(lines):
        if not lines[at].strip() or lines[at].startswith("#"):
            if lines[at].strip():
                comments.append(lines[at])
            at += 1
            continue
        start = at
        while not lines[at].rstrip().endswith(";"):
            if at + 1 == len(lines) or lines[at].startswith("> "):
                raise ValueError(f"{path}:{start + 1}: the statement does not end with ';'")
            at += 1
        end = at = at + 1
        while lines[at].startswith(">"):
            at += 1
        try:
            cases.append(_case(start + 1, comments, lines[start:end], lines[end:at]))
        except ValueError as error:
            raise ValueError(f"{path}:{end + 1}: {error}") from None
        comments = []
    return Recording(path, cases, comments)


def _case(line: int, comments: list[str], statement: list[str], outcome: list[str]) -> Case:
    prefix, sql = _PREFIX.fullmatch("\n".join(statement).rstrip()).groups()
    if prefix and outcome:
        raise ValueError(f"a line that starts with '{prefix}' has no outcome")
    notes = [note[1:].strip() for note in outcome]
    known = None
    if notes and (marked := _KNOWN.fullmatch(notes[-1])):
        known, notes = KnownDifference(*marked.groups()), notes[:-1]
    return Case(line, comments, prefix, sql, parse_outcome(notes), known)
