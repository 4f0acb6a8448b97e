"""The examples of docs/clients.md run, and each prints the same total."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.support import Client, jdbc_jar, jdk, program, require_modules

PAGE = (Path(__file__).parents[2] / "docs" / "clients.md").read_text()


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def last_line(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.fixture(scope="module")
def port(server):
    [script] = examples("sh")
    script = script.replace("9030", str(server.port)).replace("mysql", program("mysql"), 1)
    assert last_line("sh", "-c", script) == "12.50"
    yield str(server.port)
    with Client(server) as client:
        client.run("DROP DATABASE shop FORCE")


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: code.split()[1])
def test_python(port, code):
    require_modules(*re.findall(r"^import (\w+)", code, re.MULTILINE))
    assert last_line(sys.executable, "-c", code.replace("9030", port)) == "12.50"


def test_jdbc(port, tmp_path):
    [code] = examples("java")
    source = tmp_path / "Total.java"
    source.write_text(code.replace("9030", port))
    assert last_line(jdk(), "-cp", jdbc_jar(), source) == "12.50"
