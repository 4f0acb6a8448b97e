import base64
import csv
import http.client
import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.harness.support import Client, wait_until
from tests.harness.users import audit_records

PAGES = ["/", "/audit", "/audit.csv", "/lineage", "/lineage?table=shop.clean"]
PAGES += ["/access?column=clean.id", "/access.csv?column=clean.id", "/lineage.jsonl"]
ANN = "ann:pw:1"


def get(server, path, login="root:", method="GET", **headers):
    if login is not None:
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    connection = http.client.HTTPConnection("127.0.0.1", server.http_port, timeout=60)
    try:
        connection.request(
            method, path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def listed(html):
    return re.findall(r'href="/audit/([^"]+)"', html)


def linked(html, relation):
    return re.search(f'rel="{relation}" href="([^"]+)"', html)[1].replace("&amp;", "&")


@pytest.mark.parametrize("path", PAGES)
def test_every_page_needs_a_login_and_is_read_only(server, path):
    logins = [None, "ann", "ann:wrong", ANN, "root:"]
    assert [get(server, path, login)[0] for login in logins] == [401, 401, 401, 200, 200]
    assert get(server, path, method="POST")[0] == 405


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Portico.example", "Origin": "https://portico.example"}, 200),
        ({"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "script"}, 403),
    ],
)
def test_other_sites_are_refused(server, headers, status):
    """Only the headers name those sites: the request goes to this server."""
    assert get(server, "/audit", **headers)[0] == status


def test_a_user_sees_what_sql_would_show(server):
    rows = list(csv.DictReader(io.StringIO(get(server, "/audit.csv", ANN)[1])))
    assert {row["user"] for row in rows} == {"ann"}
    assert "'=1+1" in [row["stmt"] for row in rows]
    assert listed(get(server, "/audit?user=root", ANN)[1]) == []
    [alone] = audit_records(server, stmt="SELECT 'alone'")
    assert [get(server, f"/audit/{alone['query_id']}", who)[0] for who in (ANN, "root:")] == [
        404,
        200,
    ]
    for path in ("/", "/lineage", "/lineage?table=shop.clean"):
        assert "raw" not in get(server, path, ANN)[1].partition("</style>")[2]
    assert [get(server, f"/lineage?table=shop.{t}", ANN)[0] for t in ("raw", "none")] == [404, 404]


def test_pages_hold_every_record_once_newest_first(server):
    first = get(server, "/audit?table=clean&user=ann")[1]
    older = linked(first, "next")
    expected = [
        r["query_id"] for r in audit_records(server, tables_read=["shop.clean"], user="ann")
    ]
    with Client(server, user="ann", password="pw:1") as ann:
        ann.run("TABLE shop.clean")
    assert listed(first) + listed(get(server, older)[1]) == expected[::-1]


def test_a_query_that_ends_between_two_pages_shifts_no_record(server):
    with Client(server) as root, Client(server) as slow, ThreadPoolExecutor() as pool:
        root.run(*(f"SELECT 'paged', {n}" for n in range(55)), "DO GET_LOCK('paged', 0)")
        waiting = pool.submit(slow.run, "SELECT GET_LOCK('paged', 60)")
        wait_until(lambda: "GET_LOCK" in str(root.rows("SHOW PROCESSLIST")))
        first = get(server, "/audit?text=paged")[1]
        root.run("DO RELEASE_ALL_LOCKS()")
        waiting.result()
    second = get(server, linked(first, "next"))[1]
    assert len({*listed(first), *listed(second)}) == len(listed(first) + listed(second)) == 56
    assert listed(get(server, linked(second, "prev"))[1]) == listed(first)


def test_an_auditor_sees_all_lineage_and_others_only_what_they_may(server):
    asked = ("/lineage?table=dw.active", "/access?column=source.email", "/unread")
    for path, name in zip(asked, ("dw.staged", "dw.outbox", "dw.mailing"), strict=True):
        status, html = get(server, path, "auditor:")
        assert (status, name in html) == (200, True)
        assert get(server, path, ANN)[0] in (403, 404)
    assert "`measure_0` &gt; 0" in get(server, "/lineage?table=dw.active", "auditor:")[1]
    assert "dw." not in get(server, "/lineage.jsonl", ANN)[1]


def test_a_record_shows_its_batch_and_no_more(server):
    [alone] = audit_records(server, stmt="SELECT 'alone'")
    sent = [r["query_id"] for r in audit_records(server, connection_id=alone["connection_id"])]
    assert listed(get(server, f"/audit/{sent[-5]}")[1]) == sent[-11:-1]
    assert listed(get(server, f"/audit/{sent[-1]}")[1]) == []


def test_running_queries_are_shown_masked_and_to_their_owners(server):
    with Client(server) as root, Client(server) as sleeper, ThreadPoolExecutor() as pool:
        sql = f"SELECT SLEEP(60) /* SET PASSWORD = 'hush' */, 'password' = 'hush', {'0+' * 200}777"
        killed = pool.submit(sleeper.error, sql)
        try:
            while not killed.done() and "SLEEP" not in str(root.rows("SHOW PROCESSLIST")):
                time.sleep(0.01)
            html = get(server, "/")[1]
            assert ("SLEEP(60)" in html, "0+777" in html, "hush" in html) == (True, True, False)
            assert "SLEEP(60)" not in get(server, "/", ANN)[1]
        finally:
            root.run(f"KILL QUERY {sleeper.connection.thread_id()}")
        assert killed.result()[0] == 1317


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/?span=ever", 400),
        ("/?span=30d", 200),
        ("/audit?since=soon", 400),
        ("/audit?since=99999999999d", 400),
        ("/audit.csv?state=fine", 400),
        ("/audit?page=0", 400),
        ("/audit?page=999999999", 200),
        ("/audit?path=x&self=y&text=%00%ff%27&until=0001-01-01", 200),
        ("/audit?before=soon", 400),
        ("/audit?after=2020-01-01_%27_%00", 200),
        ("/audit?connection=me", 400),
        ("/audit?access=none", 400),
        ("/audit?table={tables}", 200),
        ("/access?column=source.emial", 404),
        ("/access.csv", 404),
        ("/unread?since=9999-01-01", 400),
        ("/unread.csv?since=1s", 200),
        ("/lineage?table=dw.source&depth=0", 400),
        ("/lineage?column=email", 400),
        ("/audit/%20", 404),
        ("/lineage?table=a.b.c", 404),
        (f"/lineage?table={quote('<i>')}", 404),
    ],
)
def test_bad_parameters(server, path, status):
    answer = get(server, path)
    assert answer[0] == status
    assert "<i>" not in answer[1]


def test_a_script_gets_a_challenge_and_no_byte_order_mark(server):
    assert get(server, "/audit.csv", login=None, Accept="text/html, */*")[0] == 401
    assert get(server, "/audit.csv")[1].startswith("time,")
    assert get(server, "/audit.csv?bom=1")[1].startswith("\ufefftime,")
