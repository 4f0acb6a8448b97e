"""Cutting literal rows into columns of cells. The parser has vouched for their form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from analysis.statements.writes.literal_rows import LiteralRows

Bytes = npt.NDArray[np.uint8]
Offsets = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]

_QUOTE, _BACKSLASH = b"'\\"
_UNESCAPED = np.frombuffer(bytes.maketrans(b"0bnrtZ", b"\0\b\n\r\t\x1a"), np.uint8)


@dataclass(frozen=True, slots=True)
class Cells:
    """One column. `contents` has strings without their quotes and escapes, and the rest as is."""

    contents: pa.Array
    is_null: Mask
    is_text: Mask
    is_bytes: Mask  # a string after _binary
    is_word: Mask  # not in quotes: a number, mostly
    _source: bytes
    _starts: Offsets
    _ends: Offsets

    def written(self, row: int) -> str:
        return self._source[self._starts[row] : self._ends[row]].decode(errors="surrogateescape")


class Grid:
    def __init__(self, rows: LiteralRows) -> None:
        self._source = rows.text.encode(errors="surrogateescape")
        data = self._data = np.frombuffer(self._source, np.uint8)
        escapes = _escapes(data)
        is_quote = data == _QUOTE
        is_quote[escapes + 1] = False
        self._quotes = np.flatnonzero(is_quote)
        marks = np.flatnonzero(is_quote | (data == ord(",")) | (data | 1 == ord(")")))
        quoting = is_quote[marks]
        separators = marks[~(np.logical_xor.accumulate(quoting) | quoting)]
        # A row has two parentheses, the commas between its cells and, but for the last, one more.
        self._separators = np.append(separators, 0).reshape(rows.count, rows.width + 2)
        self._dropped, self._unescaped = _unescape(data, escapes, self._quotes)

    def column(self, index: int) -> Cells:
        data = self._data
        starts = _trimmed(data, self._separators[:, index] + 1, 1)
        ends = _trimmed(data, self._separators[:, index + 1] - 1, -1) + 1
        lead, quoted = data[starts], data[ends - 1] == _QUOTE
        begins, finishes = starts + quoted, ends - quoted
        if (prefixed := quoted & (lead != _QUOTE)).any():
            begins[prefixed] = self._quotes[np.searchsorted(self._quotes, starts[prefixed])] + 1
        return Cells(
            self._slices(begins, finishes),
            ~quoted & (lead | 32 == ord("n")),
            quoted & ((lead == _QUOTE) | (lead == ord("N"))),
            quoted & (lead == ord("_")) & (data[begins - 2] | 32 != ord("x")),
            ~quoted,
            self._source,
            starts,
            ends,
        )

    def _slices(self, starts: Offsets, ends: Offsets) -> pa.Array:
        """An array of the wanted spans and the gaps between them needs no copy; take the former."""
        offsets = np.column_stack([starts, ends]).ravel()
        if len(self._dropped):
            offsets -= np.searchsorted(self._dropped, offsets)
        buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(self._unescaped)]
        spans = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
        return spans.take(np.arange(0, len(offsets), 2))


def _escapes(data: Bytes) -> Offsets:
    """The backslashes that begin an escape: every other one of a run."""
    found = np.flatnonzero(data == _BACKSLASH)
    begins_run = np.diff(found, prepend=-2) > 1
    run_starts = np.maximum.accumulate(np.where(begins_run, found, 0))
    return found.compress((found - run_starts) % 2 == 0)


def _unescape(data: Bytes, escapes: Offsets, quotes: Offsets) -> tuple[Offsets, Bytes]:
    """The offsets of the bytes that vanish, and the text without them."""
    closing, opening = quotes[1:-1:2], quotes[2::2]
    escapes = escapes[~np.isin(data[escapes + 1], list(b"%_"))]  # these stay whole, for LIKE
    dropped = np.sort(np.concatenate([escapes, closing[closing + 1 == opening]]))
    if not len(dropped):
        return dropped, data
    unescaped = data.copy()
    unescaped[escapes + 1] = _UNESCAPED[data[escapes + 1]]
    return dropped, np.delete(unescaped, dropped)


def _trimmed(data: Bytes, offsets: Offsets, step: int) -> Offsets:
    pending = np.flatnonzero(data[offsets] <= ord(" "))
    while len(pending):
        offsets[pending] += step
        pending = pending[data[offsets[pending]] <= ord(" ")]
    return offsets
