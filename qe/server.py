"""What all connections share."""

from __future__ import annotations

import itertools
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from analysis.environment import VariableValue
from protocol.handler import Peer
from protocol.passwords import password_matches
from qe.audit.log import AuditLog
from qe.base.metrics import Metrics
from qe.catalogs.registry import Clusters
from qe.connect_processor import ConnectProcessor
from qe.ddl.dynamic_partitions import move_windows
from qe.ddl.recycle_bin import purge_expired
from qe.planning.plan_cache import PlanCache
from qe.security import login
from qe.session.context import ConnectContext
from qe.session.named_locks import NamedLocks
from qe.session.variables.definitions import defaults
from qe.session.variables.values import Variables
from qe.session.watchdog import Periodic, Watchdog
from qe.settings import Settings
from qe.storage.store import Store

_FIRST_INTERNAL_ID = 2**32  # the wire's ids have 32 bits
_FRAMES_PER_LEVEL = 80  # of nesting, in the parser, the binder or the lowering


class ServerState:
    """Opens the data folder, or raises `StartupError`."""

    def __init__(self, settings: Settings) -> None:
        sys.setrecursionlimit(
            max(sys.getrecursionlimit(), _FRAMES_PER_LEVEL * settings.max_nesting_depth)
        )
        self.settings = settings
        self.started = time.time()
        self.metrics = Metrics()
        self.defaults = defaults(settings)
        self.variables = Variables(self.defaults)
        self._variables_lock = threading.Lock()
        self.plans = PlanCache()
        self.named_locks = NamedLocks()
        self.clusters = Clusters(settings.external_cache_expire_second)
        self.connections: dict[int, ConnectContext] = {}  # iterate over a copy
        self.metrics.connections.set_function(self.connections.__len__)
        self._internal_ids = itertools.count(_FIRST_INTERNAL_ID)
        with ExitStack() as resources:
            self.store = Store(settings)
            resources.callback(self.store.close)
            self.audit = AuditLog(settings)
            resources.callback(self.audit.close)
            login.bootstrap(self)
            self.watchdog = Watchdog()
            resources.callback(self.watchdog.stop)
            purge_seconds = min(60, max(1, settings.catalog_trash_expire_second))
            resources.callback(Periodic(purge_seconds, lambda: purge_expired(self)).stop)
            move_seconds = max(1, settings.dynamic_partition_check_interval_seconds)
            resources.callback(Periodic(move_seconds, lambda: move_windows(self)).stop)
            self._resources = resources.pop_all()

    def set_global(self, changes: Mapping[str, VariableValue]) -> None:
        with self._variables_lock:
            self.variables = self.variables.updated(changes)

    def handler(self, peer: Peer) -> ConnectProcessor:
        return ConnectProcessor(ConnectContext(self, peer))

    @contextmanager
    def internal_connection(
        self, user: str, password: str | None, ip: str = "127.0.0.1"
    ) -> Iterator[ConnectContext]:
        """Log in without the wire, or raise `SqlError`. None as the password trusts the caller."""
        context = ConnectContext(self, Peer(next(self._internal_ids), ip, 0, lambda: None))
        try:
            credential = login.credential_for(self, user, ip)
            proven = password is None or password_matches(credential, password)
            context.log_in(user, proven=proven, password=bool(password))
            yield context
        finally:
            context.close()

    def close(self) -> None:
        self._resources.close()
