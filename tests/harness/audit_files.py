"""Audit logs written without a server."""

import os
import time
import uuid

from qe.audit.event import AuditEvent
from qe.audit.files import DAY
from qe.audit.log import AuditLog
from qe.audit.upkeep import AuditUpkeep
from qe.settings import Settings


def write(folder, *statements, indexed=False, **settings):
    """As one run of a server would, which applies retention before it stops."""
    settings = Settings(data_dir=folder, **settings)
    log = AuditLog(settings)
    for statement in statements:
        log.write(AuditEvent(time.time(), uuid.uuid4().hex, stmt=statement))
    upkeep = AuditUpkeep(log, settings)
    if indexed:
        upkeep.extend_index()
    upkeep.delete_expired()
    log.close()


def backdate(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
