"""LOAD DATA and Stream Load: the file streams from the client through a reader into INSERT."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from analysis.base.errors import Condition, Er, RowError, SqlError
from analysis.base.tree import find
from analysis.bound.queries import Select, TableScan
from analysis.catalog.schema import Storage
from analysis.catalog.snapshot import StaleCatalog
from analysis.statements.loading.bound import FILE_TABLE_ID, BoundLoad
from qe.base.results import Done
from qe.control.transactions import require_writable
from qe.loading.columnar import read_arrow, read_parquet
from qe.loading.conversion import Converter
from qe.loading.delimited import read_delimited
from qe.loading.json_rows import read_json
from qe.loading.labels import labelled
from qe.loading.records import Records, Tally, Upload
from qe.loading.streams import as_utf8, decompressed
from qe.loading.tokenizer import Dialect
from qe.planning.dispatch import runs
from qe.planning.execution import inputs_for
from qe.session.context import ConnectContext


@runs(BoundLoad)
def run_load(load: BoundLoad, context: ConnectContext) -> Done:
    table = load.insert.target.table
    if table.storage is not Storage.TEMPORARY:
        require_writable(context)
    upload = context.upload or _ask_client(load, context)
    tally = upload.tally
    tally.tolerant = load.options.max_filter_ratio > 0
    converter = Converter(load.fields, load.charset, tally, context.warn)
    batches = _batches(load, upload, converter, context)
    file = pa.RecordBatchReader.from_batches(converter.schema, batches)
    inputs = {**inputs_for(load, context), FILE_TABLE_ID: file}
    try:
        with labelled(context, table.database, load.options.label):
            done = context.session.write(load.insert, inputs)
    except RowError as error:
        if tally.rejected or not _keeps_positions(load):
            raise
        place = tally.place_of(error.position)
        raise SqlError(error.code, f"{error.message.removesuffix('.')} at {place}") from None
    except StaleCatalog:
        if not tally.started:
            raise
        message = "The table changed during the load, which was undone; please retry"
        raise SqlError(Er.TABLE_DEF_CHANGED, message) from None
    return _summed_up(load, done, tally, context)


def _keeps_positions(load: BoundLoad) -> bool:
    """WHERE leaves rows out, and the join of a subquery may reorder them."""
    filters = any(block.where is not None for block in find(load, Select))
    return not filters and len(list(find(load, TableScan))) == 1


def _ask_client(load: BoundLoad, context: ConnectContext) -> Upload:
    reply = context.reply
    if reply is None or not context.peer.local_files:
        message = "Loading local data is disabled; this must be enabled on the client side"
        raise SqlError(Er.CLIENT_LOCAL_FILES_DISABLED, f"{message}, as by --local-infile")

    def chunks() -> Iterator[bytes]:  # asks only once the table is locked and the rows are wanted
        yield from reply.local_file(load.file_name)

    return Upload(chunks())


def _batches(
    load: BoundLoad, upload: Upload, converter: Converter, context: ConnectContext
) -> Iterator[pa.RecordBatch]:
    tally = upload.tally
    tally.started = True
    for records in _records(load, _watched(upload.chunks, context), tally, context):
        tally.note(records)
        batch = converter.batch(records)
        if batch.num_rows:
            yield batch
    if tally.first_fault and tally.rejected > load.options.max_filter_ratio * tally.rows:
        counts = f"{tally.rejected} of {tally.rows} rows are bad, more than max_filter_ratio allows"
        raise SqlError(tally.first_fault.code, f"{counts}. The first: {tally.first_fault}")


def _watched(chunks: Iterable[bytes], context: ConnectContext) -> Iterator[bytes]:
    for chunk in chunks:
        context.check_interrupted()
        yield chunk


def _records(
    load: BoundLoad, chunks: Iterable[bytes], tally: Tally, context: ConnectContext
) -> Iterator[Records]:
    options = load.options
    names = [field.destination.name for field in load.fields]
    zone = load.fields[0].destination.zone
    if options.codec:
        chunks = decompressed(chunks, options.codec)
    if options.format == "parquet":
        return read_parquet(chunks, names, context.server.settings.data_dir, zone)
    if options.format == "arrow":
        return read_arrow(chunks, names, zone)
    text = as_utf8(chunks, load.charset)
    if options.format == "json":
        return read_json(text, names, [field.is_json for field in load.fields], options, tally)
    dialect = Dialect.of(load.layout, mysql=options.format is None)
    return read_delimited(text, dialect, names, load.layout.skipped_lines, tally)


def _summed_up(load: BoundLoad, done: Done, tally: Tally, context: ConnectContext) -> Done:
    tally.selected, duplicates = map(int, re.findall(r"\d+", done.info)[:2])
    if tally.first_fault:
        message = f"{tally.rejected} bad rows were left out. The first: {tally.first_fault}"
        context.warn(Condition("Warning", tally.first_fault.code, message))
    deleted = duplicates if load.insert.replaces else 0
    skipped = tally.rows - tally.selected + (duplicates if load.insert.ignore else 0)
    warnings = len(context.warnings) + len(done.warnings)
    info = f"Records: {tally.rows}  Deleted: {deleted}  Skipped: {skipped}  Warnings: {warnings}"
    return replace(done, info=info)
