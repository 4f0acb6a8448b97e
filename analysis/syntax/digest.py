"""A statement's shape: the same for statements that differ only in literals, blanks or case."""

import functools
import hashlib
import re

from analysis.syntax import lexical
from analysis.syntax.lexical import NAME_CHARACTER, Quoting

_MAX_TOKENS = 4096  # as in MySQL, a very long statement is known by its beginning
_OPERAND_ENDS = re.compile(rf"{NAME_CHARACTER}|[?)]")
_BEFORE_OPERAND = frozenset(
    {"SELECT", "WHERE", "AND", "OR", "NOT", "BETWEEN", "WHEN", "THEN", "ELSE", "INTERVAL", "ON"}
)


@functools.cache
def _patterns(quoting: Quoting) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One for a token, and one for the further items of a list of literals or of such rows."""
    string = quoting.quoted("'" if quoting.ansi_quotes else "'\"")
    number = r"0x[0-9A-Fa-f]++|0b[01]++|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
    literal = rf"(?:{string}|(?:{number})(?!{NAME_CHARACTER})|\?)"
    token = rf"\s*+(?:({literal})|({NAME_CHARACTER}++)|`([^`]*+)`|(\S))"
    item = rf"\s*+(?:[-+]?{literal}|(?i:NULL))\s*+"
    more = rf"(?:\s*+,(?:{item}(?=[,)])|\s*+\({item}(?:,{item})*+\)))*+"
    return re.compile(token), re.compile(more)


def digest(text: str, sql_mode: frozenset[str] = frozenset()) -> str:
    shape = " ".join(_shape(text, lexical.quoting_of(sql_mode)))
    return hashlib.md5(shape.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _shape(text: str, quoting: Quoting) -> list[str]:
    token, more = _patterns(quoting)
    shape: list[str] = []
    position = 0
    while position < len(text) and len(shape) < _MAX_TOKENS:
        found = token.match(text, position, position + lexical.STEP)
        if found is None:
            position += lexical.STEP
            continue
        literal, word, name, symbol = found.groups()
        position = found.end()
        if symbol and symbol in "'\"/#-":
            start = position - 1
            position = lexical.piece_end(text, start, quoting) or len(text)
            if lexical.starts_comment(text, start):
                continue
            literal = symbol if symbol in "'\"" else None
        if literal or (word and _is_constant(word, shape)):
            _add_literal(shape)
        else:
            shape.append(symbol or (word or name).upper())
        if symbol == ")" and shape[-7:] == ["(", "?", ")", ",", "(", "?", ")"]:
            del shape[-4:]
        is_row = shape[-3:] == ["(", "?", ")"]
        if (is_row or shape[-2:] == ["(", "?"]) and text.startswith(",", position):
            position = _list_end(more, text, position)
    return shape


def _list_end(more: re.Pattern[str], text: str, position: int) -> int:
    while (reached := lexical.run_end(more, text, position)) > position:
        position = reached
    return position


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
