"""Calls to a Spark Connect server.

They go to its gRPC service directly. pyspark's own client retries for minutes, could send a write
twice, and cannot be stopped from another thread without waiting on the server.
"""

from __future__ import annotations

import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import grpc
import pyarrow as pa
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from analysis.base.errors import SqlError
from analysis.catalog.external import ExternalCatalog
from qe.base.periodic import Periodic
from qe.engines.engine import Batches
from qe.engines.spark import errors

with warnings.catch_warnings(action="ignore"):  # about versions of pandas, which we do not use
    from pyspark.sql.connect import proto
    from pyspark.sql.connect.client.core import DefaultChannelBuilder

# What the lowering relies on, whatever the cluster's own defaults are.
SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.maxMetadataStringLength": "4096",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.sources.partitionOverwriteMode": "static",
    "spark.sql.storeAssignmentPolicy": "ANSI",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",
}
_CHANNEL_OPTIONS = [
    ("grpc.min_reconnect_backoff_ms", 3500),  # which is also how long connecting may take
    ("grpc.use_local_subchannel_pool", 1),  # so that no earlier failure is remembered
]
_INTERRUPT_SECONDS = 2
HEARTBEAT_SECONDS = 3  # far within any time that a cluster lets a session be idle
_UNREACHABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_REFUSED = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)


@dataclass(slots=True)
class Remote:
    """A session on the server, which makes it at its first use."""

    catalog: ExternalCatalog
    settings: Mapping[str, str] = field(default_factory=dict)
    session_id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass(frozen=True, slots=True)
class Operator:
    """Of a plan that has run."""

    id: int
    parent: int
    name: str
    metrics: Mapping[str, int]


class _Call:
    """It has a channel of its own, so a server that has gone or come back is noticed at once."""

    def __init__(self, remote: Remote) -> None:
        builder = DefaultChannelBuilder(remote.catalog.remote, _CHANNEL_OPTIONS)
        self._channel = builder.toChannel()
        self._stub = proto.SparkConnectServiceStub(self._channel)
        self._headers = builder.metadata()
        self._settings = {**SETTINGS, **remote.settings}
        self._sender = {
            "session_id": remote.session_id,
            "user_context": proto.UserContext(user_id=builder.userId or "portico"),
            "client_type": "portico",
        }
        self._operation_id = str(uuid.uuid4())
        self._rpc: Any = None
        self._interruption: Any = None
        self._last_beat: Any = None  # a call that nothing refers to is cancelled
        self._executes = self._writes = False

    def execute(self, plan: Any) -> Iterator[Any]:
        """The settings go every time: the server may have forgotten the session."""
        pairs = [proto.KeyValue(key=key, value=value) for key, value in self._settings.items()]
        settings = proto.ConfigRequest(operation={"set": {"pairs": pairs}}, **self._sender)
        self._rpc = self._stub.Config.future(settings, metadata=self._headers)
        request = proto.ExecutePlanRequest(
            plan=plan,
            operation_id=self._operation_id,
            client_observed_server_side_session_id=self._rpc.result().server_side_session_id,
            **self._sender,
        )
        self._executes, self._writes = True, plan.HasField("command")
        self._rpc = self._stub.ExecutePlan(request, metadata=self._headers)
        heartbeat = Periodic(HEARTBEAT_SECONDS, self._beat)
        try:
            yield from self._rpc
        finally:
            heartbeat.stop()

    def _beat(self) -> None:
        """The server closes a session that makes no call, even while its statement runs."""
        question = {"get": {"keys": ["spark.sql.session.timeZone"]}}
        request = proto.ConfigRequest(operation=question, **self._sender)
        with suppress(ValueError):  # the channel has just been closed
            self._last_beat = self._stub.Config.future(
                request, HEARTBEAT_SECONDS + 1, self._headers
            )

    def release_session(self) -> None:
        request = proto.ReleaseSessionRequest(**self._sender)
        self._stub.ReleaseSession(request, _INTERRUPT_SECONDS, self._headers)

    def interrupt(self) -> None:
        """Cancel the job, without blocking. It is called again until the statement has ended."""
        if self._rpc is None or self._rpc.done():
            return
        if not self._executes:
            self._rpc.cancel()
        elif self._interruption is None or self._interruption.done():
            request = proto.InterruptRequest(
                interrupt_type=proto.InterruptRequest.INTERRUPT_TYPE_OPERATION_ID,
                operation_id=self._operation_id,
                **self._sender,
            )
            with suppress(ValueError):  # the channel has just been closed
                sent = self._stub.Interrupt.future(request, _INTERRUPT_SECONDS, self._headers)
                sent.add_done_callback(self._stop_waiting)
                self._interruption = sent

    def _stop_waiting(self, interruption: Any) -> None:
        """Not if the interruption overtook the job, which would then run on unseen. Nor for a
        write, whose cleaning up would take the next one's files with it."""
        settled = interruption.exception() or interruption.result().interrupted_ids
        if settled and not self._writes:
            self._rpc.cancel()

    def close(self) -> None:
        self.interrupt()  # if its rows were not read to the end
        if self._interruption is not None:
            self._interruption.exception()
        self._channel.close()


class Link:
    """One connection's calls."""

    def __init__(self, remote: Remote, check_interrupted: Callable[[], None]) -> None:
        self.remote = remote
        self.check_interrupted = check_interrupted
        self._calls: set[_Call] = set()
        self._interruptible = True

    def batches(self, sql: str) -> Batches:
        with closing(self._responses(_query(sql))) as responses:
            for response in responses:
                if response.HasField("arrow_batch"):
                    yield from pa.ipc.open_stream(response.arrow_batch.data)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        by_column = ([each.to_pylist() for each in batch.columns] for batch in self.batches(sql))
        return [row for columns in by_column for row in zip(*columns, strict=True)]

    def run(self, sql: str) -> list[Operator]:
        return [
            Operator(
                each.plan_id,
                each.parent,
                each.name,
                {name: metric.value for name, metric in each.execution_metrics.items()},
            )
            for response in self._responses(_query(sql))
            for each in response.metrics.metrics
        ]

    def append(self, table_name: str, rows: pa.Table) -> None:
        """The columns go by position."""
        data = pa.BufferOutputStream()
        with pa.ipc.new_stream(data, rows.schema) as writer:
            writer.write_table(rows)
        relation = {"local_relation": {"data": data.getvalue().to_pybytes()}}
        for _ in self._responses(_insertion(table_name, relation)):
            pass

    def insert(self, table_name: str, sql: str) -> int:
        """Append a query's rows, and count them on the way: Spark's own INSERT does not tell."""
        count = {"expression_string": {"expression": "count(*) AS written"}}
        observed = {"input": {"sql": {"query": sql}}, "name": uuid.uuid4().hex, "metrics": [count]}
        relation = {"common": {"plan_id": 1}, "collect_metrics": observed}
        counts = [
            value.long
            for response in self._responses(_insertion(table_name, relation))
            for metrics in response.observed_metrics
            for key, value in zip(metrics.keys, metrics.values, strict=False)
            if key == "written"
        ]
        return int(max(counts, default=0))

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """For what must not stop half way, and for cleaning up after an interruption."""
        before, self._interruptible = self._interruptible, False
        try:
            yield
        finally:
            self._interruptible = before

    @contextmanager
    def with_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        """Calls go to a session of their own meanwhile, since the usual one is shared."""
        shared, self.remote = self.remote, Remote(self.remote.catalog, settings)
        try:
            yield
        finally:
            own, self.remote = self.remote, shared
            with closing(_Call(own)) as call, suppress(grpc.RpcError):
                call.release_session()

    def interrupt(self) -> None:
        for call in self._calls.copy():
            call.interrupt()

    def _responses(self, plan: Any) -> Generator[Any, None, None]:
        try:
            yield from self._attempt(plan)
        except errors.SessionLost:  # which the server says before it runs anything
            yield from self._attempt(plan)

    def _attempt(self, plan: Any) -> Iterator[Any]:
        call = _Call(self.remote)
        try:
            if self._interruptible:
                self.check_interrupted()
                self._calls.add(call)
            yield from call.execute(plan)
        except grpc.FutureCancelledError:
            raise errors.interrupted() from None
        except grpc.RpcError as error:
            raise self._translated(error) from None
        finally:
            self._calls.discard(call)
            call.close()

    def _translated(self, error: Any) -> SqlError:
        name = self.remote.catalog.name
        if error.code() is grpc.StatusCode.CANCELLED:
            return errors.interrupted()
        if error.code() in _UNREACHABLE:
            return errors.unreachable(name, error.details())
        if error.code() in _REFUSED:
            return errors.unreachable(name, error.details(), "refuses Portico's credentials")
        info = ErrorInfo()
        status = rpc_status.from_call(error)
        for detail in status.details if status else ():
            detail.Unpack(info)
        condition = info.metadata.get("errorClass", "")
        if condition.startswith("INVALID_HANDLE.SESSION"):  # it expired, and its id is spent
            self.remote.session_id = str(uuid.uuid4())
            return errors.SessionLost(name)
        return errors.sql_error(condition, info.metadata.get("sqlState", ""), error.details() or "")


def _query(sql: str) -> Any:
    return proto.Plan(root={"sql": {"query": sql}})


def _insertion(table_name: str, relation: object) -> Any:
    table = {"table_name": table_name, "save_method": "TABLE_SAVE_METHOD_INSERT_INTO"}
    write = {"input": relation, "table": table, "mode": "SAVE_MODE_APPEND"}
    return proto.Plan(command={"write_operation": write})
