"""Letting a connection in: the decision is `qe.security.login`'s, and each attempt is audited."""

import time
import uuid

from analysis.base.errors import SqlError
from qe.audit.event import AuditEvent
from qe.audit.log import AuditLog
from qe.security.login import admit, matching_account
from qe.security.throttle import Throttle
from qe.session.execution import Execution
from qe.workload.allowances import take_seat


def log_in(execution: Execution, user: str, *, proven: bool, password: bool) -> None:
    """`password` says whether one was offered."""
    services, connection, audit = execution.services, execution.connection, execution.part(AuditLog)
    peer = connection.peer
    event = AuditEvent(
        time.time(), uuid.uuid4().hex, peer.connection_id, peer.ip, user, stmt_type="LOGIN"
    )
    if named := matching_account(execution.snapshot, user, peer.ip):
        event.account_id = named.id
    try:
        throttle = execution.part(Throttle)
        account = admit(
            execution.snapshot, services.settings, throttle, user, peer, proven, password
        )
        audit.require_writable()
        take_seat(execution, account)
    except SqlError as error:
        event.fail(error)
        services.metrics.refused_logins.inc()
        raise
    finally:
        audit.write(event)
    services.metrics.logins.inc()
