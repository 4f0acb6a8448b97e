"""Deleting old files of the log, without forgetting where data was copied."""

from __future__ import annotations

import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from qe.audit.chain import Head, last_record, record_of, seal_of
from qe.audit.event import AuditEvent
from qe.audit.files import DAY, flows_file, rotated_files
from qe.audit.rendering import line_of, own_words
from qe.settings import Settings

RETENTION = "RETENTION"
RESTORED = "RESTORED"  # while the folder has this file, nothing is deleted
RESTORED_TEXT = b"This log was restored from a backup. Delete this file to let retention apply.\n"

_FLOW_FIELDS = ("copies", "emptied", "undone", "defined")
_NO_FLOWS = line_of({"copies": {}, "emptied": [], "undone": [], "defined": {}})[1:-2]
_KEPT_FIELDS = ("time", "query_id", "query_time", "read_since", *_FLOW_FIELDS)
_ENDED_AT = re.compile(r", which ended at ([0-9]+:[0-9a-f]+)")
_FLOWS = re.compile(r"The flows are ([0-9]+) bytes with the SHA-256 ([0-9a-f]+)")


def expired_files(folder: Path, settings: Settings) -> list[tuple[Path, str]]:
    """The oldest first, and none after one that stays: each with the setting that ends it."""
    if (folder / RESTORED).exists():
        return []
    files, expired = rotated_files(folder), []
    kept, days = settings.audit_log_roll_num, settings.audit_log_delete_age_days
    for older, path in enumerate(files):
        if 0 < kept < len(files) - older:
            expired.append((path, f"audit_log_roll_num = {kept}"))
        elif 0 < days * DAY < time.time() - path.stat().st_mtime:
            expired.append((path, f"audit_log_delete_age_days = {days}"))
        else:
            break
    return expired


def keep_flows(path: Path) -> None:
    """Ids, names and times, but no user and no text. Keeping one twice does no harm."""
    with flows_file(path.parent).open("ab") as kept:
        kept.write(b"\n")  # a crash may have torn the last line
        kept.writelines(_flows(path))
        kept.flush()
        os.fsync(kept.fileno())


def _flows(path: Path) -> Iterator[bytes]:
    with path.open("rb") as lines:
        for record in (record_of(line) for line in lines if _NO_FLOWS not in line):
            if record and any(map(record.get, _FLOW_FIELDS)):
                yield line_of({name: record.get(name) for name in _KEPT_FIELDS})


def deletion_event(path: Path, reason: str) -> AuditEvent:
    """It names the file's last seal, from which the rest of the chain is verified."""
    seal = seal_of(last_record([path])[0])
    ending = f", which ended at {seal.head}" if seal else ""
    flows = flows_file(path.parent).read_bytes()
    text = own_words(
        f"Deleted {path.name} ({path.stat().st_size} bytes, {reason}){ending}. "
        f"The flows are {len(flows)} bytes with the SHA-256 {hashlib.sha256(flows).hexdigest()}"
    )
    return AuditEvent(time.time(), uuid.uuid4().hex, stmt_type=RETENTION, logged=text)


def deleted_head(record: dict[str, object]) -> Head | None:
    found = record.get("stmt_type") == RETENTION and _ENDED_AT.search(str(record.get("stmt")))
    return Head.parse(found[1]) if found else None


def flows_are_as_told(folder: Path, record: dict[str, object]) -> bool:
    """More may follow them, if a crash came before the next record of retention."""
    told, path = _FLOWS.search(str(record.get("stmt"))), flows_file(folder)
    if told is None or not path.exists():
        return False
    return hashlib.sha256(path.read_bytes()[: int(told[1])]).hexdigest() == told[2]
