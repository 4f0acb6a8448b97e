"""Which function runs which bound statement."""

from collections.abc import Callable
from typing import Any, TypeVar

from analysis.statement import BoundStatement
from qe.base.results import Result
from qe.session.execution import Execution, supplied

R = TypeVar("R", bound=Callable[..., Result])

_RUNNERS: dict[type[BoundStatement], Callable[[Any, Execution], Result]] = {}


def runs(kind: type[BoundStatement]) -> Callable[[R], R]:
    """Register the runner of a bound statement class, and of its subclasses."""

    def register(runner: R) -> R:
        _RUNNERS[kind] = supplied(runner)
        return runner

    return register


def run(statement: BoundStatement, execution: Execution) -> Result:
    runner = next(_RUNNERS[kind] for kind in type(statement).__mro__ if kind in _RUNNERS)
    return runner(statement, execution)
