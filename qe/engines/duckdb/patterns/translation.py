"""ICU's patterns in the syntax of RE2 or of the `regex` package. It judges what is valid."""

from __future__ import annotations

import re
from typing import NamedTuple

from analysis.base.errors import Er
from qe.engines.duckdb.patterns import characters
from qe.engines.duckdb.patterns.characters import EVERY, LINE_ENDS, WORD, bracketed, literal
from qe.engines.duckdb.patterns.reader import PatternReader, fault

_NOT_ASCII = r"\x80-\x{10FFFF}"
_MAX_SIZE = 100_000  # the `regex` package writes counted repetitions out when it compiles
_MAX_TEXT = 2_000_000
_QUANTIFIER = r"[*+?{]"
_PLAIN = r"[^\\\[()|*+?{.^$]|\\[^1-9AbBdDGhHkpPRsSvVwWXzZ]|\\\Z"
# A word's edge is never before a mark or a format character, and looks back past them.
_PASSED = r"[\p{Grapheme_Extend}\p{Cf}]"
_IN_WORD = f"[{WORD}--{_PASSED}]{_PASSED}*"
_BOUNDARY = f"(?!{_PASSED})(?:(?<={_IN_WORD})(?!{WORD})|(?<!{_IN_WORD})(?={WORD}))"
_WITHIN_CRLF = r"(?<!\r(?=\n))"


class Piece(NamedTuple):
    text: str
    may_be_empty: bool = False
    size: int = 1  # with its repetitions written out


class Translation(PatternReader):
    """`whole` is the pattern, which is of no use to RE2 if it `needs_backtracking`."""

    def __init__(self, pattern: str, flags: frozenset[str], *, for_re2: bool) -> None:
        super().__init__(pattern, flags)
        self._for_re2 = for_re2
        self._highest_reference = 0
        self._written = 0
        self.groups = 0
        self.names: dict[str, int] = {}
        self.needs_backtracking = False
        self.has_line_anchors = False
        self.differs_on: set[str] = set()  # the characters for which RE2 may answer otherwise
        if not pattern:
            raise fault(Er.REGEXP_ILLEGAL_ARGUMENT)
        self.whole = self._alternatives()
        if self.at < len(pattern):
            raise fault(Er.REGEXP_MISMATCHED_PAREN)
        if self._highest_reference > self.groups:
            raise fault(Er.REGEXP_INVALID_BACK_REF)
        if self.whole.size > _MAX_SIZE:
            raise fault(Er.REGEXP_PATTERN_TOO_BIG)

    def _alternatives(self) -> Piece:
        ways = [self._sequence()]
        while self.take(r"\|"):
            ways.append(self._sequence())
        texts, empty, sizes = zip(*ways, strict=True)
        if self._for_re2 and len(ways) > 1:
            # RE2 loses the A of a|[aA], unless the set has a third member: one that no text has.
            texts = tuple(re.sub(r"(?<=\[[a-zA-Z]{2})\]$", r"\\x{D800}]", text) for text in texts)
        return Piece("|".join(texts), any(empty), sum(sizes))

    def _sequence(self) -> Piece:
        pieces = [Piece("", True, 0)]
        while not self.sees(r"[|)]|\Z"):
            if found := self.take(r"\(\?(?=[-a-z])([idmsuwx]*)-?([idmsuwx]*)\)"):
                self.flags = self.flags.union(found[1]).difference(found[2])
            elif not self.take(r"\(\?#[^)]*\)"):
                if self.sees(_PLAIN):
                    *before, last = self._literals()
                    pieces += [*before, self._repeated(last)]
                else:
                    pieces.append(self._repeated(self._atom()))
        texts, empty, sizes = zip(*pieces, strict=True)
        return Piece("".join(texts), all(empty), sum(sizes))

    def _literals(self) -> list[Piece]:
        """Case is folded over a whole run, of which a quantifier takes the last letter alone."""
        letters = []
        while self.sees(_PLAIN):
            letters.append(self.letters())
        run = "".join(letters)
        spell = characters.literal_in_any_case if "i" in self.flags else literal
        runs = (run[:-1], run[-1:]) if self.sees(_QUANTIFIER) else (run,)
        return [Piece(self._counted(spell(each)), not each, len(each)) for each in runs]

    def _counted(self, text: str) -> str:
        self._written += len(text)
        if self._written > _MAX_TEXT:
            raise fault(Er.REGEXP_PATTERN_TOO_BIG)
        return text

    def _repeated(self, piece: Piece) -> Piece:
        found = self.take(r"([*+?]|\{([0-9]+)(?:,([0-9]*))?\})([?+]?)")
        if found is None:
            if self.sees(r"\{"):
                raise fault(Er.REGEXP_BAD_INTERVAL)
            return piece
        if max(len(found[2] or ""), len(found[3] or "")) > 8:
            raise fault(Er.REGEXP_PATTERN_TOO_BIG)
        fewest = int(found[2] or found[1] == "+")
        if found[3] and int(found[3]) < fewest:
            raise fault(Er.REGEXP_MAX_LT_MIN)
        self.needs_backtracking |= found[4] == "+"
        empty = piece.may_be_empty or not fewest
        return Piece(f"(?:{piece.text}){found[0]}", empty, piece.size * max(fewest, 1))

    def _atom(self) -> Piece:
        start = self.at
        if (members := self.character_set()) is not None:
            if not self._for_re2 and self.pattern[start : self.at] == r"\w":
                return Piece(WORD)  # far quicker than its many ranges
            return Piece(self._counted(bracketed(members)))
        if self.take(r"\("):
            return self._group()
        if self.take(r"\."):
            return Piece(self._any_character())
        if found := self.take(r"[$^]|\\[AbBGzZ]"):
            return Piece(self._anchor(found[0]), True)
        self.needs_backtracking = True
        if found := self.take(r"\\[RX]"):
            return Piece(rf"(?>\r\n|[{LINE_ENDS}])" if found[0] == r"\R" else found[0])
        if self.sees(r"\\[1-9k]"):
            return Piece(rf"(?{'i' if 'i' in self.flags else ''}:\g<{self._reference()}>)", True)
        raise self.syntax_error()

    def _reference(self) -> int:
        if found := self.take(r"\\k(?:<(\w+)>)?"):
            if found[1] not in self.names:
                raise fault(Er.REGEXP_INVALID_CAPTURE_GROUP_NAME)
            return self.names[found[1]]
        self.take(r"\\")
        number = 0
        while (not number or number < self.groups) and (digit := self.take("[0-9]")):
            number = number * 10 + int(digit[0])
        self._highest_reference = max(self._highest_reference, number)
        return number

    def _group(self) -> Piece:
        outer, opening = self.flags, "("
        if found := self.take(r"\?(?:<?[=!]|>)"):
            opening, self.needs_backtracking = "(" + found[0], True
        elif found := self.take(r"\?([idmsuwx]*)-?([idmsuwx]*):"):
            opening, self.flags = "(?:", outer.union(found[1]).difference(found[2])
        elif found := self.take(r"\?<([A-Za-z]\w*)(>?)"):
            if found[1] in self.names or not found[2]:
                raise fault(Er.REGEXP_INVALID_CAPTURE_GROUP_NAME)
            self.names[found[1]] = self.groups + 1
        elif self.take(r"\?"):
            raise fault(Er.REGEXP_UNIMPLEMENTED) if self.sees(r"[({]") else self.syntax_error()
        self.groups += opening == "("
        inner = self._alternatives()
        if not self.take(r"\)"):
            raise fault(Er.REGEXP_MISMATCHED_PAREN)
        self.flags = outer
        return Piece(
            f"{opening}{inner.text})", inner.may_be_empty or opening[-1] in "=!", inner.size
        )

    def _line_ends(self) -> str:
        return literal("\n" if "d" in self.flags else LINE_ENDS)

    def _any_character(self) -> str:
        return bracketed(EVERY) if "s" in self.flags else f"[^{self._line_ends()}]"

    def _anchor(self, mark: str) -> str:
        by_line, ends = "m" in self.flags and mark in "^$", self._line_ends()
        if mark in (r"\b", r"\B"):
            self.differs_on.add(_NOT_ASCII)
            self.needs_backtracking |= "w" in self.flags
            boundary = r"(?w:\b)" if "w" in self.flags else _BOUNDARY
            return mark if self._for_re2 else boundary if mark == r"\b" else f"(?!{boundary})"
        if mark == r"\G":
            self.needs_backtracking = True
            return mark
        if mark in ("^", r"\A") and not by_line:
            return r"\A"
        if mark == r"\z":
            return r"\z" if self._for_re2 else r"\Z"
        if self._for_re2:
            self.differs_on.add(ends)
            self.has_line_anchors |= by_line
            return r"\A" if mark == "^" else r"\z"
        if mark == "^":
            return rf"(?:\A|(?<=[{ends}])(?!\Z){_WITHIN_CRLF})"
        return (rf"(?=[{ends}]|\Z)" if by_line else rf"(?=(?:\r\n|[{ends}])?\Z)") + _WITHIN_CRLF
