"""Reading ICU's collation keys back."""

from __future__ import annotations

import functools
import re

import duckdb

from qe.engines.duckdb.python_functions import python_function


@functools.cache
def ascii_by_weight() -> dict[str, str]:
    """The characters of ASCII that count, in lower case, by their keys in ICU's hexadecimal."""
    keys = "SELECT icu_sort_key(letter, 'en-u-ks-level1'), lower(letter)"
    letters = "SELECT chr(CAST(range AS INTEGER)) AS letter FROM range(128)"
    with duckdb.connect(config={"threads": 1}) as engine:
        found = engine.execute(f"{keys} FROM ({letters})").fetchall()
    return {weight: letter for weight, letter in found if weight}


@functools.cache
def ascii_weight_pattern() -> str:
    return "|".join(ascii_by_weight())


@python_function("VARCHAR")
def ascii_of_key(key: str) -> str:
    return "".join(map(ascii_by_weight().__getitem__, re.findall(ascii_weight_pattern(), key)))
