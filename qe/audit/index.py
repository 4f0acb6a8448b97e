"""A columnar copy of the audit log, in segments that any process can read, and can do without."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import duckdb

from qe.audit.files import log_folder, steady_files
from qe.audit.records import lines_sql, paths_sql
from qe.audit.review import Review, connect
from qe.settings import MB

SEGMENT_BYTES = 16 * MB  # of lines; fewer are read about as quickly where they lie
_LONGEST_SEGMENT = 4 * SEGMENT_BYTES


class Segment(NamedTuple):
    """The lines of a file between two offsets."""

    path: Path
    start: int
    end: int


class Index:
    """The segments that there are now. A file is known by its first line, which a rename keeps."""

    def __init__(self, logs: Path) -> None:
        self._folder = logs / "index"
        self._segments: dict[str, dict[int, Segment]] = {}
        for path in self._folder.glob("*-*-*.parquet"):
            identity, start, end = path.stem.split("-")
            segment = Segment(path, int(start), int(end))
            self._segments.setdefault(identity, {})[segment.start] = segment

    def segments(self, file: BinaryIO) -> list[Segment]:
        """As far as they follow each other from its start."""
        by_start = self._segments.get(_identity(file), {})
        size, found = os.fstat(file.fileno()).st_size, list[Segment]()
        while (segment := by_start.get(_reach(found))) and segment.end <= size:
            found.append(segment)
        return found

    def lines_sql(self, files: Sequence[Path], scratch: Path) -> str:
        """As `records.lines_sql` gives. The newest lines may be copied into `scratch`."""
        parts = [part for path in files for part in self._parts(path, scratch)]
        sources = [
            f"read_parquet({paths_sql(list(run))}, hive_partitioning = false)"
            if columnar
            else lines_sql(list(run))
            for columnar, run in itertools.groupby(parts, lambda path: path.suffix == ".parquet")
        ]
        return f"({' UNION ALL '.join(f'FROM {each}' for each in sources or [lines_sql([])])})"

    def records_sql(self, files: Sequence[Path], scratch: Path) -> str:
        return f"(FROM {self.lines_sql(files, scratch)} WHERE time IS NOT NULL)"

    def _parts(self, path: Path, scratch: Path) -> list[Path]:
        with path.open("rb") as file:
            segments = self.segments(file)
            if not segments or path.stat().st_size - _reach(segments) > 2 * _LONGEST_SEGMENT:
                return [path]
            parts = [segment.path for segment in segments]
            file.seek(_reach(segments))
            if not (rest := file.read()):
                return parts
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
            copy.write(rest)
        return [*parts, Path(copy.name)]

    def backlog(self, files: Sequence[Path]) -> int:
        """The bytes that no segment holds."""
        total = 0
        for path in files:
            with path.open("rb") as file:
                total += path.stat().st_size - _reach(self.segments(file))
        return total

    def extend(self, file: BinaryIO) -> bool:
        """Add the file's next segment, and say whether there was one."""
        start, identity = _reach(self.segments(file)), _identity(file)
        file.seek(start)
        lines = file.read(_LONGEST_SEGMENT) + file.readline()
        if not (length := lines.rfind(b"\n") + 1):
            return False
        name = f"{identity}-{start}-{start + length}.parquet"
        segment = Segment(self._folder / name, start, start + length)
        with self._workshop() as (engine, scratch):
            (scratch / "lines").write_bytes(memoryview(lines)[:length])
            del lines
            engine.sql(f"FROM {lines_sql([scratch / 'lines'])}").to_parquet(str(scratch / name))
            with (scratch / name).open("rb") as made:
                os.fsync(made.fileno())
            os.rename(scratch / name, segment.path)
        self._segments.setdefault(identity, {})[start] = segment
        return True

    def agrees(self, file: BinaryIO, segment: Segment, scratch: Path) -> bool:
        """Whether the segment holds what the file does."""
        file.seek(segment.start)
        (scratch / "lines").write_bytes(file.read(segment.end - segment.start))
        lines, copy = lines_sql([scratch / "lines"]), f"read_parquet({paths_sql([segment.path])})"
        either = f"(FROM {lines} EXCEPT ALL FROM {copy})"
        counts = f"(SELECT count(*) FROM {lines}) = (SELECT count(*) FROM {copy})"
        with connect(scratch) as engine, contextlib.suppress(duckdb.Error):
            return engine.sql(f"SELECT {counts} AND NOT EXISTS {either}").fetchall() == [(True,)]
        return False

    def forget_all_but(self, files: Sequence[Path]) -> None:
        for identity in self._segments.keys() - set(map(_identity_at, files)):
            for segment in self._segments.pop(identity).values():
                segment.path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _workshop(self) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
        scratch = self._folder / "unfinished"
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with connect(scratch) as engine:
                engine.execute("SET threads = 1")  # the statements come first
                yield engine, scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _reach(segments: list[Segment]) -> int:
    return segments[-1].end if segments else 0


def _identity(file: BinaryIO) -> str:
    """With the fields, so that a release which adds one makes its own segments."""
    file.seek(0)
    return hashlib.sha256(lines_sql([]).encode() + file.readline()).hexdigest()[:16]


def _identity_at(path: Path) -> str:
    with path.open("rb") as file:
        return _identity(file)


class AuditIndex:
    """Reviews of a data folder's log, for whoever cannot hold off the server's rotation."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self._logs = log_folder(data_dir)

    def review(self) -> Review:
        """Current to the last record. What it reads stays until its engine is collected."""
        with contextlib.ExitStack() as stack:
            files = stack.enter_context(steady_files(self._logs))
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="portico-")))
            records, engine = Index(self._logs).records_sql(files, scratch), connect(scratch)
            weakref.finalize(engine, stack.pop_all().close)
        return Review(engine, records)
