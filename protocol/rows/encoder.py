"""Puts a result's values together as row packets."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from mysql_mimic.types import str_len, uint_len

from protocol import packets
from protocol.charsets import Charset
from protocol.framing import FULL_FRAME, Framer
from protocol.handler import Field
from protocol.rows.binary import binary_cell
from protocol.rows.cells import Cell, Integers, joined, nulls_of, numbers, packed
from protocol.rows.text import text_cell

FEW_ROWS = 48  # up to here, a loop over the values is quicker than Arrow's calls
_SLICE_BYTES = 4 * 1024 * 1024  # of a batch at a time, to bound what waits for the client
_NULL_BITMAP_START = 8 + 2  # a binary row starts with a zero byte, and two bits are reserved


@functools.lru_cache(maxsize=256)
def row_encoder(fields: tuple[Field, ...], charset: Charset | None, binary: bool) -> RowEncoder:
    return RowEncoder(fields, charset, binary)


class RowEncoder:
    def __init__(self, fields: Sequence[Field], charset: Charset | None, binary: bool) -> None:
        self._fields = fields
        self._charset = charset
        self._binary = binary
        self._cells: list[dict[int, Cell]] = [{} for _ in fields]  # by Arrow type
        self._bitmap_bytes = (_NULL_BITMAP_START + len(fields) + 7) // 8
        self._columns = [uint_len(len(fields))]
        self._columns += (packets.column_definition(field, charset) for field in fields)

    def write_columns(self, framer: Framer) -> None:
        for packet in self._columns:
            framer.put(packet)

    def write(
        self, batch: pa.RecordBatch, framer: Framer, send: Callable[[memoryview], object]
    ) -> None:
        """Leave a few rows in the framer. Many go to `send`, after what the framer held."""
        if batch.num_rows <= FEW_ROWS:
            self.write_by_row(batch, framer)
            return
        for part in _slices(batch):
            frames = self.frames_by_column(part, framer.sequence)
            if frames is None:
                self.write_by_row(part, framer)
            if framer.pending:
                send(memoryview(framer.drain()))
            if frames is not None:
                framer.skip(part.num_rows)
                send(frames)

    def _cell(self, index: int, array: pa.Array) -> Cell:
        cells, arrow_type = self._cells[index], array.type
        cell = cells.get(arrow_type.id)
        if cell is None:
            make = binary_cell if self._binary else text_cell
            cell = cells[arrow_type.id] = make(self._fields[index], arrow_type, self._charset)
        return cell

    # A value at a time

    def write_by_row(self, batch: pa.RecordBatch, framer: Framer) -> None:
        null = b"" if self._binary else packets.NULL
        columns = []
        for index in range(len(self._fields)):
            array = batch.column(index)
            cell = self._cell(index, array)
            one, values = cell.one, cell.read(array).to_pylist()
            if cell.counted:
                columns.append([null if v is None else str_len(one(v)) for v in values])
            else:
                columns.append([null if v is None else one(v) for v in values])
        for row in zip(*columns, strict=True):
            framer.put(self._null_bitmap(row) + b"".join(row) if self._binary else b"".join(row))

    def _null_bitmap(self, row: Sequence[bytes]) -> bytes:
        bits = sum(1 << bit for bit, value in enumerate(row, _NULL_BITMAP_START) if not value)
        return bits.to_bytes(self._bitmap_bytes, "little")

    # A column at a time

    def frames_by_column(self, batch: pa.RecordBatch, sequence: int) -> memoryview | None:
        """The rows as frames numbered from `sequence`; None if one needs several frames."""
        count = batch.num_rows
        pieces = [packed(self._null_bitmaps(batch))] if self._binary else []
        sizes = np.full(count, self._bitmap_bytes if self._binary else 0, np.int64)
        for index, array in enumerate(batch.columns):
            column_pieces, column_sizes = self._column(self._cell(index, array), array)
            pieces += column_pieces
            sizes += column_sizes
        if sizes.max() >= FULL_FRAME:
            return None
        headers = (sizes | np.arange(sequence, sequence + count) << 24).astype("<u4")
        rows = joined([packed(headers), *pieces])
        return memoryview(rows.buffers()[2]).cast("B")[: int(sizes.sum()) + 4 * count]

    def _column(self, cell: Cell, array: pa.Array) -> tuple[list[pa.Array], Integers]:
        """What the column adds to each row, in one piece or two, and its size."""
        values = cell.many(cell.read(array))
        lengths = numbers(pc.binary_length(values))
        if not cell.counted:
            return [values], lengths
        prefixes, prefix_lengths = self._length_prefixes(values, lengths)
        return [prefixes, values], lengths + prefix_lengths

    def _length_prefixes(
        self, values: pa.Array, lengths: Integers
    ) -> tuple[pa.Array, Integers | int]:
        """Each value's length as the protocol writes it, and how many bytes that takes."""
        if lengths.max() < 251 and not values.null_count:
            return packed(lengths.astype(np.uint8)), 1
        wide = lengths.astype(np.uint32)
        long, longer = wide >= 251, wide > 0xFFFF
        codes = np.where(long, wide << 8 | 0xFC | longer, wide).astype("<u4")
        widths = 1 + 2 * long + longer
        nulls = nulls_of(values)
        if self._binary:
            widths[nulls] = 0
        else:
            codes[nulls] = packets.NULL[0]
        return packed(codes, widths), widths

    def _null_bitmaps(self, batch: pa.RecordBatch) -> Integers:
        bitmaps = np.zeros((batch.num_rows, self._bitmap_bytes), np.uint8)
        for bit, array in enumerate(batch.columns, _NULL_BITMAP_START):
            if array.null_count:
                bitmaps[:, bit // 8] |= nulls_of(array).view(np.uint8) << bit % 8
        return bitmaps


def _slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    rows = -(-batch.num_rows // (batch.nbytes // _SLICE_BYTES + 1))
    for start in range(0, batch.num_rows, rows):
        yield batch.slice(start, rows)
