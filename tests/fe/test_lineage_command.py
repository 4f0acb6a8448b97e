"""`portico lineage`."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def lineage(tmp_path):
    (tmp_path / "ddl.sql").write_text("CREATE DATABASE d; USE d; CREATE TABLE a (x INT, y INT);")
    (tmp_path / "etl").mkdir()

    def run(scripts, *options):
        for name, script in scripts.items():
            (tmp_path / "etl" / name).write_text(script, encoding="utf-8")
        files = ["--schema", str(tmp_path / "ddl.sql"), str(tmp_path / "etl")]
        command = [sys.executable, "-m", "fe", "lineage", *files, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        done.stdout = done.stdout.replace(f"{tmp_path}/etl/", "")
        done.stderr = done.stderr.replace(f"{tmp_path}/etl/", "")
        return done

    return run


COPY = {"1.sql": "CREATE TABLE b AS SELECT x, 1 AS one FROM a WHERE y > 0"}


def test_scripts_see_earlier_definitions_and_failures_stop_nothing(lineage):
    second = (
        "\ufeff-- a note\r\n\r\nSELECT nope\nFROM b;\n/* c */ SELEC 1;;\nUPDATE a, b SET y = b.x;"
    )
    done = lineage({"1.sql": "CREATE TABLE b AS SELECT x FROM a", "2.sql": second})
    assert [line.split() for line in done.stdout.splitlines()] == [
        ["file", "line", "target_table", "target_column", "source", "kind"],
        ["1.sql", "1", "d.b", "x", "d.a.x", "DIRECT"],
        ["2.sql", "6", "d.a", "y", "d.b.x", "DIRECT"],
    ]
    unknown, syntax = done.stderr.splitlines()
    assert unknown == "2.sql:3: error 1054: Unknown column 'nope' in 'field list'"
    assert syntax.startswith("2.sql:5: error 1064")
    assert done.returncode == 1


def test_several_processes_give_the_statements_in_order(lineage):
    script = "".join(f"SELECT x AS c{n} FROM a;\n" for n in range(1, 121))
    done = lineage({"1.sql": script}, "--format", "json", "--jobs", "2")
    rows = [(row["line"], row["target_column"], row["source"]) for row in json.loads(done.stdout)]
    assert rows == [(n, f"c{n}", "d.a.x") for n in range(1, 121)]
    assert done.returncode == 0


def test_graphviz(lineage):
    graph = lineage(COPY | {"2.sql": 'SELECT x AS `"];` FROM b'}, "--format", "graphviz").stdout
    assert '"d.a.x" -> "d.b.x";' in graph
    assert '"d.a.y" -> "d.b.x" [style=dashed];' in graph
    assert r'"d.b.x" -> "2.sql:1.\"];";' in graph


def test_openlineage(lineage):
    event = json.loads(lineage(COPY, "--format", "openlineage").stdout)
    assert event["inputs"] == [{"namespace": "portico", "name": "d.a"}]
    [output] = event["outputs"]
    inputs = output["facets"]["columnLineage"]["fields"]["x"]["inputFields"]
    assert output["name"] == "d.b"
    assert [(each["name"], each["field"], each["transformations"]) for each in inputs] == [
        ("d.a", "x", [{"type": "DIRECT"}]),
        ("d.a", "y", [{"type": "INDIRECT"}]),
    ]


def test_a_missing_file_is_reported(lineage):
    done = lineage(COPY, "absent.sql")
    assert (done.returncode, done.stderr) == (1, "absent.sql: No such file or directory\n")
    assert "d.b" in done.stdout


def test_another_engines_dialect(lineage):
    script = "-- a note\nCREATE USER u PASSWORD 'hunter2';\n\nSELECT \"x\"::text AS t\nFROM A;"
    done = lineage({"1.sql": script}, "--sql-dialect", "postgres")
    assert done.stdout.splitlines()[1].split()[:2] == ["1.sql", "4"]
    assert done.stdout.split()[-3:] == ["t", "d.a.x", "DIRECT"]
    [refusal] = done.stderr.splitlines()
    assert refusal.startswith("1.sql:2: error 1235")
    assert "hunter2" not in refusal


def test_variables_formulas_and_counted_tables_in_a_chosen_namespace(lineage):
    script = """
        CREATE TABLE b (v INT, n INT); ALTER TABLE b ADD g INT AS (n + 1); CREATE TABLE c (z INT);
        SELECT x INTO @v FROM a;
        INSERT INTO b (v, n) SELECT @v + 1, COUNT(*) FROM c;"""
    done = lineage({"1.sql": script}, "--format", "openlineage", "--namespace", "prod")
    altered, _, written = map(json.loads, done.stdout.splitlines())
    assert written["inputs"] == [{"namespace": "prod", "name": f"d.{name}"} for name in "ac"]
    for event, column, source in ((altered, "g", "n"), (written, "v", "x")):
        fields = event["outputs"][0]["facets"]["columnLineage"]["fields"]
        assert [each["field"] for each in fields[column]["inputFields"]] == [source]
