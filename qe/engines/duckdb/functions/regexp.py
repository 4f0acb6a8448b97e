"""Regular expressions: RE2 where the pattern is a constant that it reads as MySQL does."""

from __future__ import annotations

from analysis.base.errors import SqlError
from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from qe.engines.duckdb.functions.collations import IS_ASCII
from qe.engines.duckdb.patterns import NativePattern, native, replacement_pieces, translated
from qe.engines.duckdb.templates import IN_PYTHON, rarely, text
from qe.engines.templates import (
    Lowerings,
)

_RE2_GROUPS = 9  # that a replacement can name


def _pattern(call: Call) -> NativePattern | None:
    pattern, flags = map(constant, call.arguments[1:3])
    return native(pattern, flags) if isinstance(pattern, str) and isinstance(flags, str) else None


def _where_alike(call: Call, pattern: NativePattern, template: str) -> str:
    if not pattern.differs_on:
        return template
    unusual = f"regexp_matches({{0}}, {text(f'[{pattern.differs_on}]')})"
    if not pattern.has_line_anchors:  # most texts are cleared without a second search
        unusual = f"(NOT {IS_ASCII} OR right({{0}}, 1) < ' ') AND {unusual}"
    return f"CASE WHEN {unusual} THEN {rarely(IN_PYTHON)} ELSE {template} END"


def _like(call: Call) -> str:
    pattern = _pattern(call)
    if pattern is None:
        return IN_PYTHON
    return _where_alike(call, pattern, f"regexp_matches({{0}}, {text(pattern.text)})")


def _substr(call: Call) -> str:
    pattern, (start, occurrence) = _pattern(call), map(constant, call.arguments[3:])
    if pattern is None or pattern.matches_nothing or start != 1 or not isinstance(occurrence, int):
        return IN_PYTHON
    if occurrence <= 1:
        return _where_alike(
            call, pattern, f"nullif(regexp_extract({{0}}, {text(pattern.text)}), '')"
        )
    return _where_alike(call, pattern, f"regexp_extract_all({{0}}, {text(pattern.text)})[{{4}}]")


def _instr(call: Call) -> str:
    pattern, (start, occurrence, end) = _pattern(call), map(constant, call.arguments[3:])
    if pattern is None or (start, occurrence, end) != (1, 1, 0):
        return IN_PYTHON
    before = text(f"^((?s:.*?))(?:{pattern.text})")
    return _where_alike(
        call,
        pattern,
        f"(CAST(regexp_matches({{0}}, {text(pattern.text)}) AS BIGINT)"
        f" + length(regexp_extract({{0}}, {before}, 1)))",
    )


def replacing(call: Call) -> str:
    pattern, (start, occurrence) = _pattern(call), map(constant, call.arguments[4:])
    if pattern is None or pattern.matches_nothing or start != 1 or occurrence not in (0, 1):
        return IN_PYTHON
    rewrite = _rewrite(call)
    if rewrite is None:
        return IN_PYTHON
    options = "" if occurrence else ", 'g'"
    template = f"regexp_replace({{0}}, {text(pattern.text)}, {text(rewrite)}{options})"
    return _where_alike(call, pattern, template)


def _rewrite(call: Call) -> str | None:
    """The replacement as RE2 spells it. A faulty one is an error only where something matches."""
    pattern, flags, replacement = map(constant, call.arguments[1:4])
    expression = translated(str(pattern), str(flags), for_re2=True)
    if not isinstance(replacement, str) or expression.groups > _RE2_GROUPS:
        return None
    try:
        pieces = replacement_pieces(replacement, expression)
    except SqlError:
        return None
    return "".join(p.replace("\\", "\\\\") if isinstance(p, str) else f"\\{p}" for p in pieces)


PRIMITIVES: Lowerings = {
    "regexp_like": _like,
    "regexp_substr": _substr,
    "regexp_instr": _instr,
    "regexp_replace": replacing,
}
