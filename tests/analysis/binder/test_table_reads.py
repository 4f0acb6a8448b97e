"""Every read of a stored table starts in one module."""

import re
from pathlib import Path

import pytest

import analysis
from analysis.analyzer import Analyzer
from analysis.base.tree import find
from analysis.binder import tables
from analysis.bound.expressions import ColumnRef, reference
from analysis.bound.queries import TableScan
from analysis.syntax.nodes import ColumnName


def read(world, name, **options):
    return tables.read_table(Analyzer(world), world.relation("", "d", name), **options)


def test_names_stand_for_the_scans_columns(world):
    scan, names = read(world, "t", alias="x")
    assert [qualifier.alias for qualifier in names.qualifiers] == ["x"]
    assert [field.expr for field in names.fields] == [reference(c) for c in scan.columns]
    assert "secret" not in [field.name for field in names.star(None)]


def test_a_timestamp_is_read_in_the_connections_zone(world):
    world.variables["time_zone"] = "+02:00"
    scan, names = read(world, "t")
    seen = names.find(ColumnName("seen"), "field list").expr
    assert not isinstance(seen, ColumnRef)
    assert {ref.column for ref in find(seen, ColumnRef)} == {scan.columns[3]}


def test_named_partitions_restrict_the_scan(world):
    assert read(world, "parted")[0].restriction is None
    scan, _ = read(world, "parted", partitions=("low",))
    assert {ref.column for ref in find(scan.restriction, ColumnRef)} == set(scan.columns)


@pytest.mark.parametrize(
    ("sql", "for_the_user"),
    [
        ("SELECT (SELECT 1 FROM u) FROM v", True),
        ("UPDATE v SET label = 'a'", True),
        ("DELETE t FROM t JOIN u USING (id)", True),
        ("INSERT INTO t (id, name) VALUES (1, '') ON DUPLICATE KEY UPDATE name = price", True),
        ("CREATE TABLE copy AS SELECT * FROM t", True),
        ("ALTER TABLE t MODIFY price DOUBLE", False),
        ("ALTER TABLE parted TRUNCATE PARTITION low", False),
        ("CHECK TABLE t", False),
    ],
)
def test_a_rule_in_read_table_reaches_the_users_reads_alone(world, monkeypatch, sql, for_the_user):
    def shown(analyzer, column):
        read.add(column.id)
        return reference(column)

    def made(*fields):
        scans.append(TableScan(*fields))
        return scans[-1]

    read, scans = set(), []
    monkeypatch.setattr(tables, "TableScan", made)
    monkeypatch.setattr(tables, "read_column", shown)
    world.bind(sql)
    assert {column.id in read for scan in scans for column in scan.columns} == {for_the_user}


def test_no_other_module_makes_a_scan():
    root = Path(analysis.__file__).parent
    making = re.compile(r"(?<!case )(?<!case q\.)(?<!class )\bTableScan\((?!\))")
    makers = {path for path in root.rglob("*.py") if making.search(path.read_text())}
    assert makers == {root / "binder/tables.py"}
