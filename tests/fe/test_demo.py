"""The demo, and the examples in the docs that run on it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fe.demo import create_demo
from fe.testing import temporary_server
from qe.audit.records import FIELDS
from qe.server import ServerState
from qe.settings import Settings
from tests.harness.support import Client

ROOT = Path(__file__).parents[2]
PASSWORDS = {"root": "", "ann": "correct horse"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("demo")
    for _ in range(2):
        state = ServerState(Settings(data_dir=data_dir))
        create_demo(state)
        state.close()
    with temporary_server(data_dir=data_dir) as running:
        yield running


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


def test_the_etl_step_has_run_once(server):
    with Client(server, database="demo") as client:
        sold = "SELECT SUM(quantity * price) FROM orders JOIN products p ON p.id = product_id"
        assert client.value("SELECT SUM(revenue) FROM country_revenue") == client.value(sold) > 0


def test_the_readme_finds_who_read_a_copy(server):
    question = examples("../README.md", "sql")[0].splitlines()[-1]
    with Client(server) as client:
        assert ("demo_analyst", "demo.newsletter.contact", "RETURNED") in client.rows(question)


@pytest.mark.parametrize("page", ["../README.md", "architecture.md", "audit.md", "security.md"])
def test_the_sql_examples(server, page):
    for block in examples(page, "sql"):
        user = "root"
        for switch, sql, error in re.findall(
            r"\s*(?:-- as (\w+)\n)?([^;]+);(?: +-- error (\d+))?", block
        ):
            user = switch or user
            with Client(server, user=user, password=PASSWORDS[user]) as client:
                if error:
                    assert client.error(sql)[0] == int(error), sql
                else:
                    assert client.run(sql) or not sql.startswith(("SELECT", "SHOW")), sql


def test_the_command_examples(server):
    for line in "".join(examples("audit.md", "sh")).splitlines():
        _, *words = (str(server.data_dir) if word == "data" else word for word in shlex.split(line))
        output = subprocess.check_output([sys.executable, "-m", "fe", *words], cwd=ROOT, text=True)
        assert "customers" in output, line


def test_every_field_is_documented():
    text = (ROOT / "docs" / "audit.md").read_text()
    assert [name for name in FIELDS if f"`{name}`" not in text] == []
