"""Lineage as short lines: `a.x -> b.x` is DIRECT, and `a.y ~> b.x` INDIRECT."""


def edge(client, table, column, source, kind, state="CURRENT"):
    text = f"{source} {'->' if kind == 'DIRECT' else '~>'} {table}.{column}"
    return text.replace(f"{client.database}.", "") + f" {state}" * (state != "CURRENT")


def recorded(client):
    sql = "SELECT * FROM __internal_schema.column_lineage WHERE target_table LIKE %s"
    rows = client.rows(sql, [f"{client.database}.%"])
    return sorted(edge(client, *row[:4], row[8]) for row in rows)


def shown(client, subject):
    rows = client.rows(f"SHOW LINEAGE FOR {client.database}.{subject}")
    return [f"{row[5]}: {edge(client, *row[:4], row[7])}" for row in rows]
