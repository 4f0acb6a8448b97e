"""The time that `portico lineage` takes for 1,000 ETL statements, from start to exit.

usage: python -m benchmarks.lineage
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import in_turns

SCHEMA = Path(__file__).parents[1] / "tests" / "analysis/inspection/lineage_schema.sql"
FILES, STATEMENTS_PER_FILE = 50, 20

JOBS = [
    """INSERT INTO mart.cust_stats (cust_key, label, n_orders, spend)
    SELECT c.cust_id, CONCAT(c.first_name, ' ', c.last_name), COUNT(*), SUM(o.total - o.freight)
    FROM shop.customers c JOIN shop.orders o ON o.cust_id = c.cust_id
    WHERE o.status = 'paid' AND o.total > {n} GROUP BY c.cust_id""",
    """INSERT INTO mart.prod_stats
    WITH sold AS (SELECT prod_id, SUM(qty) units, SUM(net) net FROM shop.v_lines GROUP BY prod_id)
    SELECT p.prod_id, s.units, s.net - s.units * p.cost FROM shop.products p
    LEFT JOIN sold s USING (prod_id) WHERE p.stock < {n}
    ON DUPLICATE KEY UPDATE units = VALUES(units), revenue = revenue + VALUES(revenue)""",
    """UPDATE mart.orders m JOIN shop.orders o ON o.order_id = m.order_id
    SET m.total = o.total - (SELECT COALESCE(SUM(amount), {n}) FROM shop.refunds r
    WHERE r.order_id = o.order_id), buyer = o.cust_id""",
    """INSERT INTO mart.ledger
    SELECT order_id, status, SUM(total) OVER (PARTITION BY cust_id ORDER BY placed_at)
    FROM shop.orders UNION ALL
    SELECT refund_id, CASE WHEN amount > {n} THEN 'large' ELSE reason END, -amount
    FROM shop.refunds""",
    "CREATE TABLE mart.best_{n} AS SELECT who, area, best * 2 AS goal FROM mart.v_best",
]


def write_scripts(folder):
    for file in range(FILES):
        numbers = range(file * STATEMENTS_PER_FILE, (file + 1) * STATEMENTS_PER_FILE)
        script = "".join(JOBS[n % len(JOBS)].format(n=n) + ";\n" for n in numbers)
        Path(folder, f"job_{file}.sql").write_text(script)


def trace(folder):
    command = [
        sys.executable,
        "-m",
        "fe",
        "lineage",
        "--format",
        "json",
        "--schema",
        SCHEMA,
        folder,
    ]
    rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert len({(row["file"], row["line"]) for row in rows}) == FILES * STATEMENTS_PER_FILE


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_scripts(folder)
        [median] = in_turns(3, lambda: trace(folder))
    print(f"{FILES * STATEMENTS_PER_FILE} statements: {median:.2f} s (target: under 5 s)")


if __name__ == "__main__":
    main()
