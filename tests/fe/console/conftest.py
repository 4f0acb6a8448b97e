import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from pymysql.constants import CLIENT

from fe.testing import temporary_server
from tests.harness.support import Client, program, require_modules

BATCH = """
CREATE DATABASE shop; USE shop;
CREATE TABLE raw (id INT, email VARCHAR(99), hidden INT);
CREATE TABLE clean (id INT, domain VARCHAR(99));
INSERT INTO clean SELECT id, UPPER(email) FROM raw WHERE hidden > 0;
INSERT INTO raw (id) SELECT id FROM clean;
CREATE VIEW report AS SELECT domain FROM clean;
CREATE USER ann IDENTIFIED BY 'pw:1';
GRANT SELECT ON clean TO ann;
SELECT '<img src=x onerror="document.title=1"></pre><script>document.title=1</script>'
"""

LONG_NAME = "quarterly_reporting_service_user"
WIDE = ", ".join(f"measure_{n} INT" for n in range(57))
# Eight steps, with views and a table of 60 columns, and edges that pass over several of them.
CHAIN = f"""
CREATE DATABASE dw; USE dw;
CREATE TABLE source (id INT, {WIDE}, region INT, email VARCHAR(99));
CREATE TABLE regions (id INT, name VARCHAR(20));
INSERT INTO source (id, measure_0, region, email) VALUES (1, 1, 1, 'a@example.com');
INSERT INTO regions VALUES (1, 'North');
CREATE TABLE staged AS SELECT * FROM source;
CREATE VIEW active AS SELECT id, region, email FROM staged WHERE measure_0 > 0;
CREATE TABLE people AS
  SELECT a.id, email, name AS region FROM active a JOIN regions r ON r.id = a.region;
CREATE VIEW contacts AS SELECT id, LOWER(email) AS address, region FROM people;
CREATE VIEW reachable AS SELECT id, address FROM contacts;
CREATE TABLE mailing AS SELECT id, address FROM reachable;
INSERT INTO mailing SELECT id, email FROM source;
CREATE TABLE campaign AS SELECT address AS 收件人 FROM mailing;
CREATE VIEW outbox AS SELECT 收件人, name FROM campaign, regions;
CREATE USER {LONG_NAME}, auditor;
GRANT SELECT ON outbox TO {LONG_NAME};
GRANT SELECT ON __internal_schema.audit_log TO auditor;
SELECT '中文',\r\n2
"""


def run_batch(client, text):
    cursor = client.connection.cursor()
    cursor.execute(text)
    while cursor.nextset():
        pass


@pytest.fixture(scope="package")
def server():
    with temporary_server(http_allowed_hosts="portico.example") as running:
        with Client(running, client_flag=CLIENT.MULTI_STATEMENTS) as root:
            run_batch(root, CHAIN)
        with Client(running, user=LONG_NAME) as reader:
            reader.run("SELECT 收件人 FROM dw.outbox")
            reader.error("SELECT email FROM dw.source")
        with Client(running, client_flag=CLIENT.MULTI_STATEMENTS) as root:
            run_batch(root, BATCH)
            root.run("SELECT 'alone'")
        with Client(running, user="ann", password="pw:1") as ann:
            ann.run(*(f"SELECT {n} FROM shop.clean" for n in range(60)))
            ann.error("=1+1")
        yield running


QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def tab(server):
    """In headless Chromium. The tests share it, since a new one is slow to open."""
    require_modules("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        tab = browser.new_page(base_url=f"http://127.0.0.1:{server.http_port}")
        tab.requested, tab.errors = [], []
        tab.on("request", lambda sent: tab.requested.append(sent.url))
        tab.on("console", lambda said: said.type == "error" and tab.errors.append(said.text))
        yield tab


@pytest.fixture
def stranger(tab, server, request):
    """Not logged in. PORTICO_SCREENSHOTS names a folder to save each test's last page in."""
    tab.context.clear_cookies()
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.requested, tab.errors = [], []
    yield tab
    if folder := os.environ.get("PORTICO_SCREENSHOTS"):
        tab.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    assert {urlsplit(url).netloc for url in tab.requested} == {f"127.0.0.1:{server.http_port}"}
    assert [text for text in tab.errors if "a status of 40" not in text] == []


@pytest.fixture
def page(stranger):
    """Logged in as root."""
    stranger.request.post("/login", form={"user": "root"}, max_redirects=0)
    return stranger
