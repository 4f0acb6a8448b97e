"""A statement's shape: the same for statements that differ only in literals, blanks or case."""

import functools
import hashlib
import re

from analysis.syntax import lexical
from analysis.syntax.lexical import NAME_CHARACTER, STEP, Quoting

_MAX_TOKENS = 4096  # as in MySQL, a very long statement is known by its beginning
_LONGEST_LIST = 8 * 2**20  # characters, after which the same holds
_OPERAND_ENDS = re.compile(rf"{NAME_CHARACTER}|[?)]")
_ROW = ["(", "?", ")"]
_DIGITS = re.compile("[0-9A-Fa-f]*+")
_BEFORE_OPERAND = frozenset(
    {"SELECT", "WHERE", "AND", "OR", "NOT", "BETWEEN", "WHEN", "THEN", "ELSE", "INTERVAL", "ON"}
)


@functools.cache
def _patterns(quoting: Quoting) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One for a token, and one for the further items of a list of literals or of such rows."""
    string = quoting.quoted("'" if quoting.ansi_quotes else "'\"")
    number = r"0x[0-9A-Fa-f]++|0b[01]++|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
    literal = rf"(?:{string}|(?:{number})(?!{NAME_CHARACTER})|\?)"
    name = r"[`\"]([^`\"]++)[`\"]" if quoting.ansi_quotes else "`([^`]++)`"
    token = rf"\s*+(?:({literal})|({NAME_CHARACTER}++)|{name}|\*/(?!\*)|(\S))|\s++"
    item = rf"\s*+(?:[-+]?{literal}|(?i:NULL|_binary\s*+{literal}))\s*+"
    more = rf"(?:\s*+,(?:{item}(?=[,)])|\s*+\({item}(?:,{item})*+\)))*+"
    return re.compile(token), re.compile(more)


def digest(text: str, sql_mode: frozenset[str] = frozenset()) -> str:
    shape = " ".join(_shape(text, lexical.quoting_of(sql_mode)))
    return hashlib.md5(shape.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _shape(text: str, quoting: Quoting) -> list[str]:
    token, more = _patterns(quoting)
    shape: list[str] = []
    position = 0
    while len(shape) < _MAX_TOKENS and (found := token.match(text, position, position + STEP)):
        literal, word, name, symbol = found.groups()
        position = found.end()
        if literal and literal[0] == "0":  # hexadecimal digits may go on for many steps
            position = lexical.long_run_end(_DIGITS, text, position)
        elif symbol and symbol in "'\"/#-":
            start = position - 1
            position = lexical.piece_end(text, start, quoting) or len(text)
            literal = symbol in "'\""
            symbol = None if lexical.starts_comment(text, start) else symbol
        if literal or (word and _is_constant(word, shape)):
            _add_literal(shape)
        elif other := symbol or word or name:
            shape.append(other.upper())
        if symbol == ")" and shape[-7:] == [*_ROW, ",", *_ROW]:
            del shape[-4:]
        if text.startswith(",", position) and shape[-3:] == _ROW:
            position = lexical.long_run_end(more, text, position)
        elif text.startswith(",", position) and shape[-2:] == _ROW[:2]:
            farthest = position + _LONGEST_LIST
            while position < (reached := lexical.run_end(more, text, position)) < farthest:
                position = reached
            if reached >= farthest:
                break
    return shape


def _is_constant(word: str, shape: list[str]) -> bool:
    return word.upper() in ("NULL", "TRUE", "FALSE") and shape[-1:] not in (["IS"], ["NOT"])


def _add_literal(shape: list[str]) -> None:
    """A literal takes in its sign or prefix, and in parentheses the literals before it."""
    if shape and (shape[-1] in ("X", "B", "N", "?") or shape[-1].startswith("_")):
        shape.pop()
    elif len(shape) > 1 and shape[-1] in ("-", "+"):
        before = shape[-2]
        if before in _BEFORE_OPERAND or not _OPERAND_ENDS.match(before):
            shape.pop()
    if shape[-3:] == ["(", "?", ","]:
        shape.pop()
    else:
        shape.append("?")
