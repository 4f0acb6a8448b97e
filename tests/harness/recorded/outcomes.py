"""What a statement gives, and how that is written in a `.test` file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

Cell = bytes | None
Row = tuple[Cell, ...]


@dataclass(frozen=True)
class Rows:
    labels: Row
    types: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Ok:
    affected: int | None  # None where the count is not compared


@dataclass(frozen=True)
class Error:
    number: int
    message: str = ""

    @property
    def from_client(self) -> bool:
        """Whether the client library raised it, as it does when the connection drops."""
        return 2000 <= self.number < 3000


Outcome = Rows | Ok | Error


def encode_cell(cell: Cell) -> str:
    if cell is None:
        return "NULL"
    if not cell:
        return "(empty)"
    text = cell.decode("utf-8", "surrogateescape")
    pieces = []
    for index, char in enumerate(text):
        if (
            char in "\\|"
            or not char.isprintable()
            or (char == " " and index in (0, len(text) - 1))
            or (index == 0 and text in ("NULL", "(empty)"))
        ):
            pieces += [f"\\x{byte:02x}" for byte in char.encode("utf-8", "surrogateescape")]
        else:
            pieces.append(char)
    return "".join(pieces)


def decode_cell(text: str) -> Cell:
    if text == "NULL":
        return None
    if text == "(empty)":
        return b""
    return re.sub(rb"\\x([0-9a-f]{2})", lambda m: bytes([int(m[1], 16)]), text.encode())


def encode_row(row: Row) -> str:
    return " | ".join(map(encode_cell, row))


def decode_row(text: str) -> Row:
    return tuple(decode_cell(cell.strip()) for cell in text.split("|"))


def format_outcome(outcome: Outcome) -> list[str]:
    if isinstance(outcome, Error):
        return [f"error {outcome.number}"]
    if isinstance(outcome, Ok):
        return ["ok" if outcome.affected is None else f"ok {outcome.affected}"]
    return [
        f"columns {encode_row(outcome.labels)}",
        f"types   {' | '.join(outcome.types)}",
        *(f"row     {encode_row(row)}" for row in outcome.rows),
    ]


def parse_outcome(lines: Sequence[str]) -> Outcome | None:
    match [line.partition(" ")[::2] for line in lines]:
        case []:
            return None
        case [("error", number)]:
            return Error(int(number))
        case [("ok", count)]:
            return Ok(int(count) if count else None)
        case [("columns", labels), ("types", types), *rest] if all(k == "row" for k, _ in rest):
            outcome = Rows(
                decode_row(labels),
                tuple(name.strip() for name in types.split("|")),
                tuple(decode_row(text) for _, text in rest),
            )
            if all(len(row) == len(outcome.types) for row in (outcome.labels, *outcome.rows)):
                return outcome
    raise ValueError("malformed outcome")


def summarize(outcome: Outcome) -> str:
    if isinstance(outcome, Rows):
        return f"{len(outcome.rows)} rows"
    if isinstance(outcome, Error) and outcome.message:
        return f"error {outcome.number}: {outcome.message}"
    return format_outcome(outcome)[0]
