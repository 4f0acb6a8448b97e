"""Tools for writing the templates of primitives, and for telling which of them call Python."""

from __future__ import annotations

import re
from enum import Enum

from analysis.base.errors import Er
from analysis.bound.expressions import Call
from qe.engines.duckdb.python_functions import PREFIX
from qe.engines.duckdb.types import quote
from qe.engines.scalar import Lowering, escaped

_RARELY = "/* rare values */ "


class PythonUse(Enum):
    NEVER = "vectorised"
    RARE_VALUES = "vectorised, with Python for rare values"
    ALWAYS = "Python"


def python_use(call: Call, lowering: Lowering) -> PythonUse:
    """Of the call itself, whatever its arguments do."""
    template = lowering if isinstance(lowering, str) else lowering(call)
    marks = re.findall(rf"({re.escape(_RARELY)})?\b{PREFIX}", re.sub("'[^']*'", "", template))
    if not marks:
        return PythonUse.NEVER
    return PythonUse.RARE_VALUES if all(marks) else PythonUse.ALWAYS


def in_python(*names: str) -> dict[str, str]:
    """The lowerings of primitives that are Python functions of the same name."""
    return {name: f"{PREFIX}{name}({{args}})" for name in names}


def rarely(python_call: str) -> str:
    """Marks a call that only unusual values reach."""
    return _RARELY + python_call


def text(value: str) -> str:
    """A string constant in a template."""
    return escaped(quote(value))


def let(name: str, value: str, body: str) -> str:
    return f"invoke(lambda {name}: {body}, {value})"


def separated(items: str, separator: str) -> str:
    """A list's texts as one, without its NULLs. DuckDB's own wants a constant separator."""
    prefixed = f"list_transform({items}, lambda listed: {separator} || listed)"
    return f"substring(array_to_string({prefixed}, ''), length({separator}) + 1)"


def error(code: Er, message: str) -> str:
    return f"error({text(f'portico:{code.number}:{message}')})"


def clamp(value: str, lowest: int | str, highest: int | str) -> str:
    """Unlike DuckDB's `least` and `greatest`, it keeps NULL."""
    return (
        f"CASE WHEN {value} < {lowest} THEN {lowest} WHEN {value} > {highest} THEN {highest} "
        f"ELSE {value} END"
    )
