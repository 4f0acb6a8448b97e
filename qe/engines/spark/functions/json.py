"""Following a path in JSON, which is held as text in MySQL's form.

Spark's own functions would spell numbers anew, so the value is cut out of the text.
"""

from __future__ import annotations

from analysis.base.types import Kind
from analysis.bound.expressions import Call, ColumnRef, Expr
from analysis.functions.json import documents
from analysis.functions.json.paths import Cell, Member, parse_path
from qe.engines.spark.errors import refusal
from qe.engines.spark.templates import known, let, matches, only_if, text
from qe.engines.templates import (
    Lowerings,
)

_DEEPEST = 16  # since Java's patterns cannot recurse
_STRING = r'"(?:[^"\\]++|\\.)*+"'


def _nested(depth: int) -> str:
    deeper = f"|{_nested(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:{_STRING}|[^"\[\]{{}}]++{deeper})*+[\]}}]'


_VALUE = rf'(?>{_STRING}|[^"\[\]{{}},]++|{_nested(_DEEPEST)})'
_UNQUOTED = "from_json('[' || {0} || ']', 'ARRAY<STRING>')[0]"


def _step(leg: object) -> str:
    """A pattern whose group is the value that the leg leads to."""
    match leg:
        case Member(key=str(key)) if key.isprintable() and "\\" not in key:
            name = rf"\Q{documents.quote(key)}\E: "
            return rf"\A\{{(?:(?!{name}){_STRING}: {_VALUE}, )*+{name}({_VALUE})"
        case Cell(index=0):  # whatever is not an array is its own first element
            return rf"\A\[?+({_VALUE})"
        case Cell(index=int(index)) if 0 < index < 2**31:
            return rf"\A\[(?:{_VALUE}, ){{{index}}}+({_VALUE})"
    raise refusal("a JSON path with a wildcard, a range or last")


def _is_in_mysqls_form(document: Expr) -> bool:
    if isinstance(document, Call):
        return document.name.startswith("json_extract")
    return isinstance(document, ColumnRef) and document.type.kind is Kind.JSON


def _extract(call: Call) -> str:
    if len(call.arguments) > 2 or not _is_in_mysqls_form(call.arguments[0]):
        raise refusal("json_extract with several paths, or of other than a JSON column")
    value = "{0}"
    for leg in parse_path(known(call, 1)):
        value = f"regexp_extract({value}, {text(_step(leg))}, 1)"
    found = let("found", value, "CASE WHEN found <> '' THEN found END")
    return only_if(matches("{0}", _VALUE), found, f"JSON nested more than {_DEEPEST} deep")


PRIMITIVES: Lowerings = {
    "json_extract": _extract,
    "json_extract_one": _extract,
    "json_unquote": f"""CASE WHEN startswith({{0}}, '"') THEN {_UNQUOTED} ELSE {{0}} END""",
    "json_to_scalar_text": f"""CASE WHEN {{0}} = 'true' THEN '1' WHEN startswith({{0}}, '"') """
    f"THEN {_UNQUOTED} ELSE {{0}} END",
}
