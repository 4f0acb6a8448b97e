"""The loader's quick paths give what its general ones give."""

from dataclasses import replace

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import types
from analysis.errors import SqlError
from analysis.statements.loading.options import Layout
from analysis.types import Kind, SqlType
from analysis.values.storing import Destination, stored
from qe.engines.duckdb.writes.arrays import array_of
from qe.loading.delimited import read_delimited
from qe.loading.json_rows import documents
from qe.loading.quick_cast import quick_cast
from qe.loading.quick_csv import QuickCsv
from qe.loading.records import Tally
from qe.loading.tokenizer import Dialect, Tokenizer

seeded = settings(derandomize=True, deadline=None, max_examples=400)

dialects = st.builds(
    Dialect.of,
    st.builds(
        Layout,
        separator=st.sampled_from([",", ",", "||"]),
        quote=st.sampled_from(["", '"']),
        escape=st.sampled_from(["", "\\"]),
        terminator=st.sampled_from(["\n", "\n", "\r\n"]),
    ),
    mysql=st.booleans(),
)
PIECES = [*b'a a a NULL N \\N \\N \\\\ \\n \\t \\, \\" "" \\ " , | \xc0 \xff'.split(), b"\n", b"\r"]
texts = st.lists(st.sampled_from(PIECES), max_size=2).map(b"".join)
fields = st.just(b"a") | st.just(b"") | texts | texts.map(lambda text: b'"%b"' % text)


@st.composite
def files(draw):
    dialect, width = draw(dialects), draw(st.integers(1, 3))
    rows = draw(st.lists(st.lists(fields, min_size=width, max_size=width), min_size=1, max_size=4))
    ending = draw(st.sampled_from([b"", b"", dialect.separator])) + draw(
        st.sampled_from([dialect.terminator, b"\r\n", dialect.terminator * 2])
    )
    return dialect, width, b"".join(dialect.separator.join(row) + ending for row in rows)


@seeded
@given(files())
def test_arrow_reads_what_the_tokenizer_reads(file):
    dialect, width, data = file
    if quick := QuickCsv(dialect, width).read(data):
        columns, length = quick
        records = list(Tokenizer(dialect).records(data[:length], final=False))
        rows = [r.fields or [b""] for r in records if r.fields or width == 1]
        assert records[-1].end == length
        assert all(row[width:] in ([], [b""]) for row in rows)
        read = zip(*(column.to_pylist() for column in columns), strict=True)
        assert [list(row) for row in read] == [row[:width] for row in rows]


def test_usual_files_take_the_quick_path():
    dialect = Dialect.of(Layout(",", '"'), mysql=True)
    columns, _ = QuickCsv(dialect, 2).read(b'1,"a,""b\n"\r\n\\N,c\\td\r\n')
    assert [c.to_pylist() for c in columns] == [[b"1", None], [b'a,"b\n', b"c\td"]]


def read(chunks, dialect, width):
    try:
        return [
            row
            for records in read_delimited(chunks, dialect, "abc"[:width], 0, Tally())
            for row in zip(records.lines(), *(c.to_pylist() for c in records.columns), strict=True)
        ]
    except SqlError as error:
        return error.message


@seeded
@given(files(), st.integers(1, 9))
def test_where_chunks_end_makes_no_difference(file, size):
    dialect, width, data = file
    first = dialect.separator.join([b"x"] * width) + dialect.terminator
    chunks = [first, *(data[at : at + size] for at in range(0, len(data), size))]
    assert read(chunks, dialect, width) == read([first + data], dialect, width)


def test_json_objects_are_found_across_chunks():
    data = b'[{"a": "}\\"{"},\n {"a":\n[1, {"b": 2}]}]'
    found = documents((data[at : at + 1] for at in range(len(data))), by_line=False)
    assert list(found) == [(1, b'{"a": "}\\"{"}'), (2, b'{"a":\n[1, {"b": 2}]}')]


numbers = st.from_regex(r"[-+]?[0-9]{0,7}(\.[0-9]{0,3})?([eE]-?[0-9]{1,3})?", fullmatch=True)
numbers |= st.sampled_from(["0x1F", "inf", "nan", "-", ".", "-0", "9" * 20, str(2**128 + 5)])
numbers |= st.integers(-(2**24), 2**24).map(str)
moments = st.from_regex(
    r"(0000|1970|2024|2038)-(0[0-2]|13)-(0[01]|19|29|30)"
    r"([ T](00|23|24)(:(00|59|60)(:(00|59|60)(\.[05]{0,7})?)?)?)?(Z|-05:00)?",
    fullmatch=True,
)
words = st.text("aé😀 ", max_size=4)
COLUMNS = [
    *((SqlType(kind), numbers) for kind in (Kind.TINYINT, Kind.MEDIUMINT, Kind.BIGINT)),
    *((SqlType(kind), numbers) for kind in (Kind.FLOAT, Kind.DOUBLE)),
    *((types.decimal(*shape), numbers) for shape in ((5, 2), (9, 0), (38, 30))),
    (types.DATE, moments),
    *((types.datetime(scale), moments) for scale in (0, 1, 6)),
    (SqlType(Kind.TIMESTAMP), moments),
    *((types.varchar(3, name), words) for name in ("utf8mb4_bin", "latin1_bin", "binary")),
    *((SqlType(kind, 3, collation="utf8mb4_bin"), words) for kind in (Kind.CHAR, Kind.TEXT)),
]


@settings(seeded, max_examples=1000)
@given(st.sampled_from(COLUMNS), st.booleans(), st.data())
def test_arrow_converts_as_insert_converts(column, unsigned, data):
    type, values = column
    destination = Destination("c", replace(type, unsigned=unsigned and type.is_number), True)
    text = data.draw(values)
    quick = quick_cast(pa.array([text.encode(), None], pa.binary()), destination)
    if quick is not None:
        value, fault = stored(text, destination)
        assert fault is None
        assert quick.equals(array_of([value, None], destination.type))
