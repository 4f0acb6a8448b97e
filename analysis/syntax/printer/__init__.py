"""Syntax trees back to text that parses to an equal tree in the default sql_mode."""

from analysis.base.discovery import import_all
from analysis.syntax.printer.base import (
    comma_separated,
    name_list,
    order_by_sql,
    quote_name,
    quote_string,
    spaced,
    to_sql,
)

__all__ = [
    "comma_separated",
    "name_list",
    "order_by_sql",
    "quote_name",
    "quote_string",
    "spaced",
    "to_sql",
]

import_all(__name__)
