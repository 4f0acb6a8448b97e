"""Which function runs which bound statement."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from analysis.statement import BoundStatement
from qe.base.features import import_features
from qe.base.results import Result

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

S = TypeVar("S", bound=BoundStatement)
Runner: TypeAlias = Callable[[S, "ConnectContext"], Result]

_RUNNERS: dict[type[BoundStatement], Runner[Any]] = {}


def runs(kind: type[S]) -> Callable[[Runner[S]], Runner[S]]:
    """Register the runner of a bound statement class, and of its subclasses."""

    def register(runner: Runner[S]) -> Runner[S]:
        _RUNNERS[kind] = runner
        return runner

    return register


def run(statement: BoundStatement, context: ConnectContext) -> Result:
    import_features()
    runner = next(_RUNNERS[kind] for kind in type(statement).__mro__ if kind in _RUNNERS)
    return runner(statement, context)
