"""EXPLAIN LINEAGE. The expected sources are model-labelled."""

import json
from pathlib import Path

import pytest

from tests.harness.support import Client

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "lineage_cases.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def shop(server):
    with Client(server) as client:
        client.run(
            *filter(str.strip, (HERE / "lineage_schema.sql").read_text().split(";")), "USE shop"
        )
        yield client
        client.run("DROP DATABASE shop FORCE", "DROP DATABASE mart FORCE")


def sources(client, sql, kind):
    found = {}
    for _, column, source, its_kind in client.rows(f"EXPLAIN LINEAGE {sql}"):
        if its_kind == kind:
            found.setdefault(column, []).append(source)
    return found


def brief(client, sql, kind):
    found = sources(client, sql, kind)
    return {c: " ".join(s.removeprefix("shop.") for s in found[c] if s) for c in found}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_direct_sources(shop, case):
    expected = {column: found or [None] for column, found in case["edges"].items()}
    assert sources(shop, case["sql"], "DIRECT") == expected


DIRECT = {
    "SELECT * FROM mart.v_cash": {
        "ref_id": "orders.order_id refunds.refund_id",
        "amount": "orders.total refunds.amount",
    },
    "SELECT order_id FROM refunds RIGHT JOIN orders USING (order_id)": {
        "order_id": "orders.order_id"
    },
    "SELECT order_id FROM refunds FULL JOIN orders USING (order_id)": {
        "order_id": "orders.order_id refunds.order_id"
    },
    "SELECT cust_id x FROM customers EXCEPT SELECT cust_id FROM orders": {"x": "customers.cust_id"},
    "SELECT cust_id x FROM customers INTERSECT SELECT cust_id FROM orders": {
        "x": "customers.cust_id orders.cust_id"
    },
    "SELECT cust_id IN (SELECT cust_id FROM orders WHERE total > 1) x FROM customers": {
        "x": "customers.cust_id orders.cust_id"
    },
    "SELECT EXISTS (SELECT total FROM orders) x": {"x": ""},
    "SELECT GROUP_CONCAT(title ORDER BY cost) x, COUNT(stock) y FROM products": {
        "x": "products.title",
        "y": "products.stock",
    },
    "SELECT status, GROUPING(status) g FROM orders GROUP BY status WITH ROLLUP": {
        "status": "orders.status",
        "g": "orders.status",
    },
    "SELECT email FROM customers GROUP BY cust_id": {"email": "customers.email"},
    "SELECT order_id IS NULL x, IFNULL(order_id, total) y, IF(1, cust_id, total) z FROM orders": {
        "x": "orders.order_id",
        "y": "orders.order_id orders.total",
        "z": "orders.cust_id orders.total",
    },
    "SELECT n FROM refunds, JSON_TABLE(reason, '$[*]' COLUMNS (n INT PATH '$')) j": {
        "n": "refunds.reason"
    },
    "SELECT w FROM refunds LATERAL VIEW explode_split(reason, ',') e AS w": {"w": "refunds.reason"},
    "INSERT INTO mart.ledger VALUES (1, 'a', 2)": {"ref_id": "", "kind": "", "amount": ""},
    "INSERT INTO mart.ledger (amount) VALUES (1), ((SELECT MAX(total) FROM orders))": {
        "amount": "orders.total"
    },
    "REPLACE INTO mart.orders (order_id) SELECT refund_id FROM refunds": {
        "order_id": "refunds.refund_id"
    },
    "INSERT INTO mart.orders (order_id, total) SELECT * FROM (SELECT refund_id, amount"
    " FROM refunds) new ON DUPLICATE KEY UPDATE buyer = new.amount": {
        "order_id": "refunds.refund_id",
        "total": "refunds.amount",
        "buyer": "refunds.amount",
    },
    "UPDATE products SET cost = list_price, stock = cost": {
        "cost": "products.list_price",
        "stock": "products.list_price",
    },
    "UPDATE v_lines SET qty = net": {"qty": "items.discount items.price items.qty"},
    "CREATE VIEW v (a) AS SELECT best FROM mart.v_best": {
        "a": "items.discount items.price items.qty"
    },
    "DELETE FROM orders": {},
}

INDIRECT = {
    "SELECT total x FROM orders": "",
    "SELECT total x FROM orders WHERE total > 1 ORDER BY status": "orders.status orders.total",
    "SELECT SUM(total) x FROM orders GROUP BY status HAVING MAX(freight) > 1": (
        "orders.freight orders.status"
    ),
    "SELECT area x FROM v_people": "customers.region_id regions.region_id",
    "SELECT LAG(total) OVER (PARTITION BY status ORDER BY placed_at) x, total FROM orders": (
        "orders.placed_at orders.status"
    ),
    "SELECT (SELECT MAX(qty) FROM items i WHERE i.order_id = o.order_id) x, total FROM orders o": (
        "items.order_id orders.order_id"
    ),
    "SELECT 1 x FROM orders WHERE EXISTS (SELECT price FROM items WHERE qty > 1)": "items.qty",
    "WITH c AS (SELECT total, total - freight net FROM orders WHERE status = '') "
    "SELECT total x FROM c WHERE net > 0": "orders.freight orders.status orders.total",
    "SELECT cust_id x FROM customers EXCEPT SELECT cust_id FROM orders": "orders.cust_id",
}


@pytest.mark.parametrize("sql", DIRECT)
def test_more_direct_sources(shop, sql):
    assert brief(shop, sql, "DIRECT") == DIRECT[sql]


@pytest.mark.parametrize("sql", INDIRECT)
def test_indirect_sources(shop, sql):
    assert brief(shop, sql, "INDIRECT") == ({"x": INDIRECT[sql]} if INDIRECT[sql] else {})


def test_a_select_has_no_target_table(shop):
    assert shop.rows("EXPLAIN LINEAGE SELECT COUNT(*) FROM orders") == [
        (None, "COUNT(*)", None, "DIRECT")
    ]
    assert json.loads(shop.value("EXPLAIN LINEAGE FORMAT=JSON SELECT 1 a")) == [
        {"target_table": None, "target_column": "a", "source": None, "kind": "DIRECT"}
    ]


def test_the_students_example_and_that_nothing_runs(db):
    db.run(
        "CREATE TABLE st01 (s_id INT COMMENT '学号', s_name VARCHAR(20) COMMENT '姓名',"
        " s_age INT COMMENT '年龄', s_sex VARCHAR(8) COMMENT '性别')",
        "CREATE TABLE st02 LIKE st01",
        "CREATE TABLE st03 LIKE st01",
        "INSERT INTO st01 VALUES (1, '赵雷', 20, 'male')",
        "INSERT INTO st02 VALUES (1, '钱电', 21, 'male')",
    )
    sql = (
        "INSERT INTO st03 SELECT a.s_id, CONCAT(a.s_name, '-', b.s_name), a.s_age + b.s_age,"
        " a.s_sex FROM st01 a JOIN st02 b ON a.s_id = b.s_id WHERE a.s_sex = 'male'"
    )
    first, second = f"{db.database}.st01", f"{db.database}.st02"
    assert sources(db, sql, "DIRECT") == {
        "s_id": [f"{first}.s_id"],
        "s_name": [f"{first}.s_name", f"{second}.s_name"],
        "s_age": [f"{first}.s_age", f"{second}.s_age"],
        "s_sex": [f"{first}.s_sex"],
    }
    keys = [f"{first}.s_id", f"{first}.s_sex", f"{second}.s_id"]
    assert list(sources(db, sql, "INDIRECT").values()) == [keys] * 4
    assert db.rows("SELECT * FROM st03") == []
    assert db.error("EXPLAIN LINEAGE " + sql.replace("SELECT a.s_id", "SELECT s_id"))[0] == 1052
