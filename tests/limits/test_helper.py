"""The process in which Python's functions work on large values."""

import os

import pytest

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.helper import call_apart


def test_it_has_a_limit_on_memory_and_outlives_it():
    helper = call_apart(os.getpid, ())
    assert helper != os.getpid()
    with pytest.raises(SqlError) as raised:
        call_apart(bytes, (3 * 2**30,))
    assert raised.value.code is Er.OUT_OF_RESOURCES
    assert call_apart(os.getpid, ()) == helper


def test_one_that_dies_fails_its_call_and_is_replaced():
    with pytest.raises(SqlError):
        call_apart(os._exit, (1,))
    assert call_apart(len, ("abc",)) == 3
