"""Cuts a script into statements as the mysql client does, which knows more than the server."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from analysis.syntax.lexical import (
    BLANKS,
    Quoting,
    code_start,
    comment_end,
    piece_end,
    starts_comment,
)
from fe.errors import CommandError

_BLANKS = re.compile(f"[{BLANKS}]*")
_DELIMITER = re.compile(r"""(?:delimiter|\\d)(?!\S)[ \t]*(['"`]?)(\S*)\1.*""", re.IGNORECASE)
_BARE_USE = re.compile(r"use[ \t]+(?:\w+|`[^`\n]+`)(?=[ \t]*\r?\n)", re.IGNORECASE)
_SOURCE = re.compile(r"(?:source|\\\.)(?![^\s;])(.*)", re.IGNORECASE)
_QUIT = re.compile(r"(?:quit|exit|\\q)[ \t]*(?:;|\r?\n|\Z)", re.IGNORECASE)


class Statement(NamedTuple):
    text: str
    line: int
    vertical: bool  # ended by \G
    ended: bool


class Include(NamedTuple):
    """The command `source`."""

    path: str
    line: int
    ended: bool = True


@dataclass(slots=True)
class Script:
    text: str
    delimiter: str
    quoting: Callable[[], Quoting]  # asked anew for each statement, as the last may change it

    def __iter__(self) -> Iterator[Statement | Include]:
        text, position, line, counted = self.text, 0, 1, 0
        while (start := self._code_from(position)) < len(text) and not _QUIT.match(text, start):
            line += text.count("\n", counted, start)
            counted = start
            if command := _DELIMITER.match(text, start):
                if not command[2] or "\\" in command[2]:
                    raise CommandError(f"DELIMITER at line {line} needs a text without backslashes")
                self.delimiter, position = command[2], command.end()
            elif command := _SOURCE.match(text, start):
                # As in the mysql client, the name ends with its line or at the delimiter.
                name, mark, _ = command[1].partition(self.delimiter)
                position = command.start(1) + len(name + mark)
                yield Include(name.strip(), line)
            elif command := _BARE_USE.match(text, start):
                position = command.end()
                yield Statement(command[0], line, vertical=False, ended=True)
            else:
                end, mark = self._end(start)
                position = end + len(mark)
                if end > start:
                    yield Statement(text[start:end].rstrip(BLANKS), line, mark == "\\G", bool(mark))

    def _code_from(self, position: int) -> int:
        """Past blanks and comments."""
        text = self.text
        while blanks := _BLANKS.match(text, position):
            position = blanks.end()
            if not starts_comment(text, position) or code_start(text, position):
                break
            if (end := comment_end(text, position)) is None:
                break
            position = end
        return position

    def _end(self, start: int) -> tuple[int, str]:
        """Where the statement ends, and with which mark. A semicolon always ends one."""
        notable = re.compile(rf"""({re.escape(self.delimiter)}|;|\\[gG])|['"`#]|--|/\*""")
        quoting = self.quoting()
        position: int | None = start
        while position is not None and (found := notable.search(self.text, position)):
            if found[1]:
                return found.start(), found[1]
            position = piece_end(self.text, found.start(), quoting)
        return len(self.text), ""
