import pytest
from pymysql.constants import CLIENT

from fe.testing import temporary_server
from tests.harness.support import Client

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


@pytest.fixture(scope="package")
def server():
    with temporary_server(http_allowed_hosts="portico.example") as running:
        with Client(running, client_flag=CLIENT.MULTI_STATEMENTS) as root:
            cursor = root.connection.cursor()
            cursor.execute(BATCH)
            while cursor.nextset():
                pass
            root.run("SELECT 'alone'")
        with Client(running, user="ann", password="pw:1") as ann:
            ann.run(*(f"SELECT {n} FROM shop.clean" for n in range(60)))
            ann.error("=1+1")
        yield running
