"""The smaller parts of ICU's syntax: escapes, classes and bracket expressions."""

from __future__ import annotations

import re
import sys
import unicodedata

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.patterns.characters import EVERY, having, in_any_case, span

_MESSAGES = {
    Er.REGEXP_ILLEGAL_ARGUMENT: "Illegal argument to a regular expression.",
    Er.REGEXP_MISMATCHED_PAREN: "Mismatched parenthesis in regular expression.",
    Er.REGEXP_MISSING_CLOSE_BRACKET: "The regular expression contains an unclosed bracket "
    "expression.",
    Er.REGEXP_MAX_LT_MIN: "The maximum is less than the minumum in a {min,max} interval.",
    Er.REGEXP_BAD_INTERVAL: "Incorrect description of a {min,max} interval.",
    Er.REGEXP_INVALID_RANGE: "The regular expression contains an [x-y] character range where x "
    "comes after y.",
    Er.REGEXP_BAD_ESCAPE_SEQUENCE: "Unrecognized escape sequence in regular expression.",
    Er.REGEXP_INVALID_BACK_REF: "Invalid back-reference in regular expression.",
    Er.REGEXP_INVALID_CAPTURE_GROUP_NAME: "A capture group has an invalid name.",
    Er.REGEXP_UNIMPLEMENTED: "The regular expression contains a feature that is not implemented "
    "in this library version.",
    Er.REGEXP_PATTERN_TOO_BIG: "The regular expression is too large.",
}
_CLASSES = {"d": "digit", "w": "word", "s": "space", "h": "blank", "v": "vertical"}
_CONTROLS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_HEX = "[0-9a-fA-F]"
_CODE = rf"x\{{({_HEX}{{1,8}})\}}|x({_HEX}{{1,2}})|u({_HEX}{{4}})|U({_HEX}{{8}})"


def fault(code: Er) -> SqlError:
    return SqlError(code, _MESSAGES[code])


class PatternReader:
    def __init__(self, pattern: str, flags: frozenset[str]) -> None:
        self.pattern = pattern
        self.flags = flags  # ICU's letters, as they hold at this place
        self.at = 0

    def sees(self, form: str) -> re.Match[str] | None:
        if "x" in self.flags and (blank := re.compile(r"(?:\s|#.*)+").match(self.pattern, self.at)):
            self.at = blank.end()
        return re.compile(form, re.DOTALL).match(self.pattern, self.at)

    def take(self, form: str) -> re.Match[str] | None:
        if found := self.sees(form):
            self.at = found.end()
        return found

    def syntax_error(self) -> SqlError:
        message = f"Syntax error in regular expression on line 1, character {self.at + 1}."
        return SqlError(Er.REGEXP_RULE_SYNTAX, message)

    def letters(self) -> str:
        """One character, plain or escaped, or all that is between \\Q and \\E."""
        if found := self.take(r"\\Q(.*?)(?:\\E|\Z)") or self.take(r"([^\\])"):
            return found[1]
        if found := self.take(rf"\\(?:{_CODE})"):
            code = int(found[found.lastindex or 0], 16)
            if code <= sys.maxunicode and EVERY >> code & 1:
                return chr(code)
        elif found := self.take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(found[1], 8))
        elif found := self.take(r"\\c(.)"):
            return chr(ord(found[1]) & 0x1F)
        elif found := self.take(r"\\N(?:\{(.*?)\})?"):
            try:
                return unicodedata.lookup(found[1] or "")
            except KeyError:
                raise fault(Er.REGEXP_ILLEGAL_ARGUMENT) from None
        elif found := self.take(r"\\([^0xuU])"):
            return _CONTROLS.get(found[1], found[1])
        raise fault(Er.REGEXP_BAD_ESCAPE_SEQUENCE)

    def character_set(self) -> int | None:
        """The class or bracket expression that starts here, if one does."""
        if found := self.take(r"\\([dwshvDWSHV])"):
            return self._having(_CLASSES[found[1].lower()], found[1].isupper())
        if found := self.take(r"\\([pP])(?:\{(.*?)\}|(.?))"):
            return self._cased_having(found[2] or found[3] or "", found[1] == "P")
        if found := self.take(r"\[:(\^?)([^]\[:]+):\]"):
            return self._cased_having(found[2], bool(found[1]))
        return self._bracketed() if self.take(r"\[") else None

    def _having(self, name: str, negated: bool) -> int:
        if (members := having(name)) is None:
            raise fault(Er.REGEXP_ILLEGAL_ARGUMENT)
        return EVERY & ~members if negated else members

    def _cased_having(self, name: str, negated: bool) -> int:
        members = self._cased(self._having(name, False))
        return EVERY & ~members if negated else members

    def _cased(self, members: int) -> int:
        return in_any_case(members) if "i" in self.flags else members

    def _bracketed(self) -> int:
        negated = self.take(r"\^")
        members = self._union(first=True)
        while operator := self.take("--|&&"):
            other = self._union(first=False)
            members &= other if operator[0] == "&&" else ~other
        self.take(r"\]")
        return EVERY & (~members if negated else members)

    def _union(self, *, first: bool) -> int:
        members, start = 0, self.at
        while (first and self.at == start) or not self.sees(r"\]|--|&&"):
            if self.sees(r"\Z"):
                raise fault(Er.REGEXP_MISSING_CLOSE_BRACKET)
            if (nested := self.character_set()) is None:
                members |= self._range()
                continue
            members |= nested
            while operator := self.take(r"[-&](?=\[)"):
                other = self.character_set() or 0
                members &= other if operator[0] == "&" else ~other
        if self.at == start:
            raise self.syntax_error()
        return self._cased(members)

    def _range(self) -> int:
        letters = self.letters()
        members = sum(1 << ord(letter) for letter in set(letters))
        if not letters or not self.take(r"-(?![-\]\[]|\Z)"):
            return members
        if self.sees(r"\\[dwshvpDWSHVP]") or not (last := self.letters()):
            raise self.syntax_error()
        if letters[-1] > last[0]:
            raise fault(Er.REGEXP_INVALID_RANGE)
        return members | span(ord(letters[-1]), ord(last[0]))
