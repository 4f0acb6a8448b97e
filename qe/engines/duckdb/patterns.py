"""MySQL's regular expressions (ICU's), translated for DuckDB's RE2 and for the `regex` package."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import re2

from analysis.base.errors import Er, SqlError

if TYPE_CHECKING:
    from regex import Pattern

_LINE_ENDS = r"\n\x0B\f\r\x85\u2028\u2029"
_NOT_ASCII = r"\x80-\x{10FFFF}"
_WORD = r"\p{L}\p{M}\p{Nd}\p{Pc}"
_SPACE = r"\t\n\x0B\f\r\x85\p{Z}"
# RE2's own classes know only ASCII.
_CLASSES = {
    r"\d": r"\p{Nd}",
    r"\w": _WORD,
    r"\s": _SPACE,
    "[:digit:]": r"\p{Nd}",
    "[:alpha:]": r"\p{L}\p{Nl}",
    "[:alnum:]": r"\p{L}\p{Nl}\p{Nd}",
    "[:upper:]": r"\p{Lu}",
    "[:lower:]": r"\p{Ll}",
    "[:space:]": _SPACE,
    "[:blank:]": r"\t\p{Zs}",
    "[:punct:]": r"\p{P}",
    "[:cntrl:]": r"\p{Cc}",
}
_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|\Z) | \\[pPxN]\{[^}]*\} | \\u[0-9a-fA-F]{4} | \\k<\w+> | \\.
      | \[:\^?[^\]\[:]+:\] | \[\^?\]? | \(\?[a-z-]+[:)] | \(\?<\w+>
      | \{\d+(?:,\d*)?\} | && | -- | .""",
    re.VERBOSE | re.DOTALL,
)
_MEANINGFUL_LETTERS = "aAbBcdDefGhHknNpPrRsStuUvVwWxXzZ"
_SAME_IN_RE2 = "aAfnpPrtxz"

_MISMATCHED = Er.REGEXP_MISMATCHED_PAREN, "Mismatched parenthesis in regular expression."
_ILLEGAL = Er.REGEXP_ILLEGAL_ARGUMENT, "Illegal argument to a regular expression."
# By a phrase of the `regex` package's message.
_COMPLAINTS = {
    "missing )": _MISMATCHED,
    "unbalanced": _MISMATCHED,
    "unterminated character set": (
        Er.REGEXP_MISSING_CLOSE_BRACKET,
        "The regular expression contains an unclosed bracket expression.",
    ),
    "min repeat": (
        Er.REGEXP_MAX_LT_MIN,
        "The maximum is less than the minumum in a {min,max} interval.",
    ),
    "bad character range": (
        Er.REGEXP_INVALID_RANGE,
        "The regular expression contains an [x-y] character range where x comes after y.",
    ),
    "escape": (
        Er.REGEXP_BAD_ESCAPE_SEQUENCE,
        "Unrecognized escape sequence in regular expression.",
    ),
    "group reference": (
        Er.REGEXP_INVALID_BACK_REF,
        "Invalid back-reference in regular expression.",
    ),
    "property": _ILLEGAL,
}
_MAX_REPETITIONS = 100_000  # the `regex` package writes counted repetitions out when it compiles


@dataclass(frozen=True, slots=True)
class NativePattern:
    text: str
    differs_on: str  # a character class: RE2 may answer otherwise for text that has one of these
    matches_nothing: bool  # the empty string, which RE2 replaces in fewer places


def _options(flags: str) -> set[str]:
    """Of c and i, the last counts."""
    if set(flags) - set("cimnu"):
        raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to regexp_like")
    return set(flags) - ({"i"} if flags.rfind("c") > flags.rfind("i") else set())


def _tokens(pattern: str) -> Iterator[tuple[str, bool]]:
    """Each token, and whether it is within brackets."""
    depth = 0
    for token in _TOKEN.findall(pattern):
        if token.startswith(r"\Q"):
            yield re.escape(token[2:].removesuffix(r"\E")), depth > 0
        elif re.fullmatch(r"\\[a-zA-Z]", token) and token[1] not in _MEANINGFUL_LETTERS:
            yield token[1], depth > 0
        else:
            yield token, depth > 0
            if token.startswith("[") and not token.startswith("[:"):
                depth += 1
            elif token == "]" and depth:
                depth -= 1


@functools.lru_cache(maxsize=256)
def compiled(pattern: str, flags: str) -> Pattern[str]:
    """Also the judge of what is a valid pattern."""
    import regex  # on first use, to keep it out of the start-up time

    options = _options(flags)
    _check(pattern)
    text = "".join(_for_python(token, inside, options) for token, inside in _tokens(pattern))
    try:
        return regex.compile(_inline(options) + text, regex.VERSION1)
    except (regex.error, RecursionError, OverflowError) as error:
        syntax = Er.REGEXP_RULE_SYNTAX, f"Syntax error in regular expression: {error}."
        known = (complaint for phrase, complaint in _COMPLAINTS.items() if phrase in str(error))
        raise SqlError(*next(known, syntax)) from None


def _check(pattern: str) -> None:
    if not pattern or "[[:<:]]" in pattern or "[[:>:]]" in pattern:
        raise SqlError(*_ILLEGAL)
    sizes, last = [0], 1  # of each open group, and of what a repetition would repeat
    for token in (token for token, inside in _tokens(pattern) if not inside):
        if token == "{":
            raise SqlError(Er.REGEXP_BAD_INTERVAL, "Incorrect description of a {min,max} interval.")
        if token.startswith("(") and not token.endswith(")"):
            sizes.append(0)
            continue
        if token.startswith("{"):
            last *= max(int(token[1:-1].partition(",")[0][:9]), 1)
        else:
            last = sizes.pop() if token == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
    if sum(sizes) > _MAX_REPETITIONS:
        raise SqlError(Er.REGEXP_PATTERN_TOO_BIG, "The regular expression is too large.")


def _inline(options: set[str]) -> str:
    letters = "".join(sorted(options & set("imn"))).replace("n", "s")
    return f"(?{letters})" if letters else ""


def _for_python(token: str, inside: bool, options: set[str]) -> str:
    if token.startswith(r"\x{"):
        return rf"\U{token[3:-1]:0>8}"
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if token.startswith("[:"):
        return f"[{_CLASSES.get(token, token)}]"
    if inside:
        return token
    ends = r"\n" if "u" in options else _LINE_ENDS
    last_end = rf"(?=(?:\r\n|[{ends}])?\Z)(?<!\r(?=\n))"
    meanings = {r"\z": r"\Z", r"\Z": last_end, r"\H": r"[^\h]", r"\v": f"[{_LINE_ENDS}]"}
    if "m" not in options:
        meanings["$"] = last_end
    else:
        meanings["$"] = rf"(?=[{ends}]|\Z)(?<!\r(?=\n))"
        meanings["^"] = rf"(?:\A|(?<=[{ends}])(?!\Z)(?<!\r(?=\n)))"
    if "n" not in options:
        meanings["."] = f"[^{ends}]"
    if token.startswith("(?") and "<" not in token:  # flags within the pattern, such as (?s)
        options.update(token.partition("-")[0].replace("s", "n"))
    return meanings.get(token, token)


@functools.lru_cache(maxsize=256)
def native(pattern: str, flags: str) -> NativePattern | None:
    """The pattern for RE2, unless it needs what RE2 lacks."""
    matches_nothing = compiled(pattern, flags).search("") is not None
    options, pieces, differs_on = _options(flags), [], set()
    for token, inside in _tokens(pattern):
        piece = _for_re2(token, inside, options)
        if piece is None:
            return None
        pieces.append(piece)
        if token in (r"\b", r"\B"):
            differs_on.add(_NOT_ASCII)
        elif not inside and (token == "$" or (token == "^" and "m" in options)):
            differs_on.add(_re2_escapes(_LINE_ENDS))
    text = _inline(options) + _re2_escapes("".join(pieces))
    if re2_fault(text):
        return None
    return NativePattern(text, "".join(sorted(differs_on)), matches_nothing)


def re2_fault(pattern: str) -> str | None:
    quiet = re2.Options()
    quiet.log_errors = False
    try:
        re2.compile(pattern, quiet)
    except re2.error as error:
        return str(error.args[0].decode(errors="replace"))
    return None


def _re2_escapes(text: str) -> str:
    return re.sub(r"\\u(\w{4})|\\.", lambda m: rf"\x{{{m[1]}}}" if m[1] else m[0], text)


def _for_re2(token: str, inside: bool, options: set[str]) -> str | None:
    if token in _CLASSES:
        return _CLASSES[token] if inside else f"[{_CLASSES[token]}]"
    if token in (r"\D", r"\W", r"\S"):
        return None if inside else f"[^{_CLASSES[token.lower()]}]"
    if token.startswith("[:") or (inside and (token[0] == "[" or token in ("&&", "--"))):
        return None
    if token in (r"\b", r"\B") or inside:
        return None if token in (r"\v", r"\b") and inside else token
    if token == "." and "n" not in options and "u" not in options:
        return f"[^{_LINE_ENDS}]"
    if token.startswith("(?<"):
        return "("  # a replacement refers to a named group by its number
    if token.startswith("(?") and token not in ("(?i)", "(?i:"):
        return None
    if len(token) == 2 and token[0] == "\\" and token[1].isalnum():
        return token if token[1] in _SAME_IN_RE2 else None
    return token


def replacement_pieces(replacement: str, pattern: Pattern[str]) -> list[str | int]:
    """Text to copy and the numbers of groups, which are written $1 or ${name}."""
    pieces: list[str | int] = []
    digits = r"\d\d?" if pattern.groups > 9 else r"\d"
    for token in re.findall(rf"\\.?|\$(?:{digits}|\{{\w+\}})?|[^\\$]+", replacement, re.DOTALL):
        if not token.startswith("$"):
            pieces.append(token.removeprefix("\\"))
        elif token[1:].isdigit() and int(token[1:]) <= pattern.groups:
            pieces.append(int(token[1:]))
        elif token[1:].isdigit():
            raise SqlError(
                Er.REGEXP_INDEX_OUTOFBOUNDS_ERROR,
                "Index out of bounds in regular expression search.",
            )
        elif token[2:-1] in pattern.groupindex:
            pieces.append(pattern.groupindex[token[2:-1]])
        else:
            raise SqlError(
                Er.REGEXP_INVALID_CAPTURE_GROUP_NAME, "A capture group has an invalid name."
            )
    return pieces
