"""The manual names only what exists, and its list of the public surface is kept."""

import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SURFACE = (ROOT / "docs" / "compatibility.md").read_text()


def listed(row):
    return re.findall(r"`([^`]+)`", re.search(rf"^\| {row} \|(.*)", SURFACE, re.MULTILINE)[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    paths = re.findall(r"`((?:analysis|benchmarks|fe|protocol|qe|tests)/[\w/.]*)`", text)
    assert [path for path in (*links, *map(ROOT.joinpath, paths)) if not path.exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("command", re.findall(r"^\| `portico (\w+)` \|", SURFACE, re.MULTILINE))
def test_options_are_as_listed(command):
    shown = subprocess.run(
        [sys.executable, "-m", "fe", command, "--help"],
        cwd=ROOT,
        env={"COLUMNS": "300"},
        capture_output=True,
        text=True,
    ).stdout
    assert set(re.findall(r" (--[a-z-]+)", shown)) == {*listed(f"`portico {command}`"), "--help"}


def test_routes_and_metrics_are_served(server):
    def get(path):
        url = f"http://127.0.0.1:{server.http_port}{path}"
        request = urllib.request.Request(url, headers={"Authorization": "Basic cm9vdDo="})
        with urllib.request.urlopen(request) as reply:
            return reply.read().decode()

    assert all(get(route) for route in listed("HTTP") if "{" not in route)
    metrics = get("/metrics")
    assert [name for name in listed("Metrics") if f"# TYPE {name} " not in metrics] == []
