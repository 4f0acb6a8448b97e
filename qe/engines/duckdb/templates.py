"""Tools for writing DuckDB's templates.

What the writer must know of a template is a field in it, which no user's text can imitate.
"""

from __future__ import annotations

from analysis.base.errors import Er
from analysis.bound.primitives import Primitive
from qe.engines.duckdb.python_functions import PREFIX
from qe.engines.duckdb.types import quote
from qe.engines.templates import Lowerings, escaped

KEYWORDS = {
    "lambda": "lambda",  # in which no subquery or aggregate may stand
    "try": "TRY",  # which must not swallow an argument's own errors
    "error": "error",  # which may not stand in a window's key
    "py": PREFIX,  # before the name of a Python function
    "rare_py": f"/* rare values */ {PREFIX}",  # the same, where only unusual values get to it
}
IN_PYTHON = "{py}{name}({args})"


def in_python(*names: Primitive) -> Lowerings:
    """The lowerings of primitives that are Python functions of the same name."""
    return dict.fromkeys(names, IN_PYTHON)


def rarely(python_call: str) -> str:
    """Marks a call that only unusual values reach."""
    return python_call.replace("{py}", "{rare_py}", 1)


def text(value: str) -> str:
    """A string constant in a template."""
    return escaped(quote(value))


def let(name: str, value: str, body: str) -> str:
    return f"invoke({{lambda}} {name}: {body}, {value})"


def separated(items: str, separator: str) -> str:
    """A list's texts as one, without its NULLs. DuckDB's own wants a constant separator."""
    prefixed = f"list_transform({items}, {{lambda}} listed: {separator} || listed)"
    return f"substring(array_to_string({prefixed}, ''), length({separator}) + 1)"


def error(code: Er, message: str) -> str:
    return f"{{error}}({text(f'portico:{code.number}:{message}')})"
