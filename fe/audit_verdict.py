"""What `portico audit --verify` prints."""

from collections.abc import Sequence
from pathlib import Path

from fe.audit_report import reading
from fe.errors import CommandError
from qe.audit.chain import Head, Key
from qe.audit.export import visible
from qe.audit.files import log_folder
from qe.audit.verification import Broken, verify, verify_index


def report_chain(data_dir: Path, keys: Sequence[Key], earlier: Head | None) -> None:
    with reading(data_dir) as (files, scratch):
        try:
            verdict = verify(log_folder(data_dir), files, keys, earlier)
            verify_index(log_folder(data_dir), files, scratch)
        except Broken as broken:
            raise CommandError(visible(f"the audit log does not verify: {broken}")) from None
        sealed = f"Records {verdict.first} to {verdict.head.seq} are as they were written."
        print(sealed if verdict.first else "No record is sealed.")
        for count, remark in (
            (max(0, verdict.first - 1), "Deleted by retention"),
            (verdict.unsealed, "Unsealed, from before the chain began"),
            (verdict.keyless, "Sealed without a key"),
            (verdict.torn, "Lines torn by a crash"),
        ):
            if count:
                print(f"{remark}: {count}")
        if verdict.first:
            print(f"head {verdict.head}")
