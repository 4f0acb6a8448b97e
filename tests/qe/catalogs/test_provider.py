"""A type of catalog that another package brings is served like any other."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest

from fe.testing import temporary_server
from tests.harness.support import Client
from tests.harness.users import last_record, new_user


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("toy_catalog.py"), site)
    (package := site / "toy_catalog-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy-catalog\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[portico.catalogs]\ntoy = toy_catalog:Squares\n")
    with mock.patch.dict(os.environ, PYTHONPATH=str(site)), temporary_server() as running:
        with Client(running) as root:
            root.run("CREATE CATALOG toy PROPERTIES ('type' = 'toy', 'rows' = '4')")
        yield running


def test_it_is_listed_and_described(db):
    assert ("math",) in db.rows("SHOW DATABASES FROM toy")
    assert db.rows("SHOW TABLES FROM toy.math") == [("squares",)]
    assert [row[0] for row in db.rows("DESCRIBE toy.math.squares")] == ["n", "square"]
    assert db.error("SELECT * FROM toy.math.cubes")[0] == 1146


def test_it_joins_itself_and_stored_tables(db):
    db.run("CREATE TABLE named (n INT, name TEXT)", "INSERT INTO named VALUES (2, 'two')")
    assert db.rows(
        "SELECT name, b.square FROM named JOIN toy.math.squares a USING (n)"
        " JOIN toy.math.squares b ON b.n = a.square"
    ) == [("two", 16)]
    assert "toy.math.squares" in str(db.rows("EXPLAIN SELECT SUM(n) FROM toy.math.squares"))


def test_grants_rules_audit_and_lineage_cover_it(db):
    db.run("CREATE TABLE copied AS SELECT square FROM toy.math.squares WHERE n > 2")
    assert last_record(db)["columns_read"] == ["toy.math.squares.n", "toy.math.squares.square"]
    assert (
        db.rows(f"SHOW LINEAGE FOR {db.database}.copied.square UPSTREAM")[0][2]
        == "toy.math.squares.square"
    )
    with new_user(db) as stranger, new_user(db, "SELECT ON toy.math.*") as reader:
        assert stranger.error("SELECT * FROM toy.math.squares")[0] == 1142
        assert reader.value("SELECT SUM(square) FROM toy.math.squares") == 30
        db.run(
            "CREATE SQL_BLOCK_RULE few PROPERTIES ('cardinality' = '3')",
            f"SET PROPERTY FOR '{reader.name}' 'sql_block_rules' = 'few'",
        )
        assert "cardinality" in reader.error("SELECT * FROM toy.math.squares")[1]


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO toy.math.squares VALUES (5, 25)",
        "DELETE FROM toy.math.squares",
        "TRUNCATE toy.math.squares",
        "CREATE TABLE toy.math.cubes (n INT)",
        "SELECT * FROM toy.math.squares FOR UPDATE",
    ],
)
def test_what_it_cannot_do_is_refused(db, sql):
    number, message = db.error(sql)
    assert (number, "in a toy catalog" in message) == (1235, True)


def test_it_checks_its_own_properties(db):
    assert "'rows'" in db.error("CREATE CATALOG other PROPERTIES ('type' = 'toy')")[1]
