import pytest

from tests.harness.packets import (
    Cap,
    Com,
    Type,
    parse_binary_row,
)
from tests.harness.users import unique
from tests.harness.wire import Connections


@pytest.fixture(autouse=True)
def tables(db):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT)",
        "CREATE TABLE secret (id INT, s INT)",
        "INSERT INTO t VALUES (1, 10)",
        "INSERT INTO secret VALUES (1, 7)",
        "CREATE VIEW v AS SELECT id, s FROM secret",
    )


# A statement, and the grants that together are just enough for it.
LEAST = [
    ("SELECT COUNT(*) FROM t", "SELECT ON t"),
    ("SELECT (SELECT 1 FROM secret) FROM t", "SELECT ON t; SELECT ON secret"),
    ("SELECT 1 FROM t WHERE EXISTS (SELECT 1 FROM secret)", "SELECT ON t; SELECT ON secret"),
    (
        "SELECT id FROM (SELECT id, (SELECT s FROM secret) x FROM t) d",
        "SELECT ON t; SELECT ON secret",
    ),
    ("WITH c AS (SELECT * FROM secret) SELECT 1 UNION SELECT s FROM c", "SELECT ON secret"),
    ("SET @x = (SELECT s FROM secret)", "SELECT ON secret"),
    ("DO (SELECT s FROM secret)", "SELECT ON secret"),
    ("SELECT s INTO @x FROM secret", "SELECT ON secret"),
    ("PREPARE p FROM 'SELECT * FROM secret'", "SELECT ON secret"),
    ("SELECT * FROM v", "SELECT ON v"),
    ("INSERT INTO t VALUES (2, 0)", "INSERT ON t"),
    ("INSERT INTO t VALUES (2, (SELECT s FROM secret))", "INSERT ON t; SELECT ON secret"),
    ("INSERT INTO t SELECT 2, s FROM v", "INSERT ON t; SELECT ON v"),
    ("INSERT INTO t VALUES (1, 0) ON DUPLICATE KEY UPDATE a = 1", "INSERT ON t; UPDATE ON t"),
    (
        "INSERT INTO t VALUES (1, 0) ON DUPLICATE KEY UPDATE a = a + 1",
        "INSERT ON t; UPDATE ON t; SELECT ON t",
    ),
    ("REPLACE INTO t VALUES (1, 0)", "INSERT ON t; DELETE ON t"),
    ("UPDATE t SET a = 0", "UPDATE ON t"),
    ("UPDATE t SET a = a + 1", "UPDATE ON t; SELECT ON t"),
    ("UPDATE t SET a = 0 WHERE id = 1", "UPDATE ON t; SELECT ON t"),
    ("UPDATE t, secret SET a = 0", "UPDATE ON t; SELECT ON secret"),
    ("UPDATE v SET s = 0", "UPDATE ON v"),
    ("UPDATE v SET s = 0 WHERE s = 7", "UPDATE ON v; SELECT ON v"),
    ("DELETE FROM t", "DELETE ON t"),
    ("DELETE FROM t ORDER BY a LIMIT 1", "DELETE ON t; SELECT ON t"),
    ("DELETE FROM v", "DELETE ON v"),
    ("TRUNCATE t", "DROP ON t"),
    ("CREATE TABLE n (a INT)", "CREATE ON n"),
    ("CREATE TABLE n LIKE secret", "CREATE ON n; SELECT ON secret"),
    ("CREATE TABLE n AS SELECT * FROM secret", "CREATE, INSERT ON n; SELECT ON secret"),
    (
        "CREATE TEMPORARY TABLE n AS SELECT * FROM secret",
        "CREATE TEMPORARY TABLES ON *; SELECT ON secret",
    ),
    ("CREATE VIEW n AS SELECT * FROM secret", "CREATE VIEW ON *; SELECT ON secret"),
    ("CREATE TABLE n (a INT, FOREIGN KEY (a) REFERENCES t (id))", "CREATE ON n; REFERENCES ON t"),
    (
        "ALTER TABLE secret ADD FOREIGN KEY (s) REFERENCES t (id)",
        "ALTER ON secret; REFERENCES ON t",
    ),
    ("ALTER TABLE t RENAME TO n", "ALTER ON t; DROP ON t; CREATE ON n; INSERT ON *"),
    ("CREATE INDEX i ON t (a)", "INDEX ON t"),
    ("ALTER TABLE t ADD b INT", "ALTER ON t"),
    ("DROP TABLE t", "DROP ON t"),
    ("LOCK TABLES t READ", "LOCK TABLES ON *; SELECT ON t"),
    ("EXPLAIN SELECT * FROM secret", "SELECT ON secret"),
    ("EXPLAIN DELETE FROM secret", "DELETE ON secret"),
    ("EXPLAIN SELECT * FROM v", "SHOW VIEW ON v; SELECT ON v"),
    ("SHOW CREATE VIEW v", "SHOW VIEW ON v; SELECT ON v"),
]


@pytest.mark.parametrize(("sql", "grants"), LEAST)
def test_each_grant_is_needed_and_together_they_suffice(db, user, sql, grants):
    grants = grants.split("; ")
    client = user("EVENT ON *", *grants)  # EVENT allows nothing but USE
    for grant in grants:
        db.run(f"REVOKE {grant} FROM {client.name}")
        assert client.error(sql)[0] in (1044, 1142), grant
        db.run(f"GRANT {grant} TO {client.name}")
    client.run(sql)


@pytest.mark.parametrize(
    "grant",
    [
        "SELECT ON *.*",
        "SELECT_PRIV ON *.*.*",
        "READ_ONLY ON internal.*.*",
        "ALL ON internal.{db}.*",
        "SELECT ON {db}.*",
        "SELECT_PRIV ON internal.{db}.t",
        "SELECT ON TABLE t",
        "ADMIN_PRIV ON *.*.*",
    ],
)
def test_a_revoke_at_any_level_stops_cached_and_prepared_queries(db, user, grant):
    grant = grant.format(db=db.database)
    client = user(grant)
    client.run("PREPARE p FROM 'SELECT a FROM t'")
    statements = ("SELECT a FROM t", "SELECT a FROM t", "EXECUTE p")
    assert [client.value(sql) for sql in statements] == [10] * 3
    db.run(f"REVOKE {grant} FROM {client.name}", "SELECT a FROM t")
    message = f"SELECT command denied to user '{client.name}'@'%' for table 't'"
    assert [client.error(sql) for sql in statements] == [(1142, message)] * 3


def test_an_underscore_in_a_database_name_is_no_wildcard(db, user):
    lookalike = db.database.replace("_", "x")
    db.run(f"CREATE DATABASE {lookalike}")
    client = user("SELECT ON `{}`.*".format(db.database.replace("_", "\\_")), "SELECT ON *")
    assert len(client.rows("SHOW GRANTS")) == 2
    assert client.error(f"USE {lookalike}")[0] == 1044
    db.run(f"DROP DATABASE {lookalike} FORCE")


def test_a_view_reads_with_its_definers_present_rights(db, user):
    definer = user("CREATE VIEW ON *", "SELECT ON secret")
    definer.run(
        "CREATE VIEW theirs AS SELECT s FROM secret",
        "CREATE SQL SECURITY INVOKER VIEW invoked AS SELECT s FROM secret",
    )
    reader = user("SELECT ON theirs", "SELECT ON invoked")
    assert reader.value("SELECT * FROM theirs") == 7
    number, message = reader.error("SELECT * FROM invoked")
    assert number == 1356
    assert "secret" not in message
    assert definer.error("CREATE DEFINER = root VIEW x AS SELECT s FROM secret")[0] == 1227
    db.run(f"REVOKE SELECT ON secret FROM {definer.name}")
    assert reader.error("SELECT * FROM theirs")[0] == db.error("SELECT * FROM theirs")[0] == 1356
    db.run(f"DROP USER {definer.name}")
    assert reader.error("SELECT * FROM theirs")[0] == 1449


def test_current_user_in_a_view_is_whose_rights_it_reads_with(db, user):
    db.run(
        "CREATE SQL SECURITY INVOKER VIEW caller AS SELECT CURRENT_USER() AS who",
        "CREATE VIEW owner AS SELECT CURRENT_USER() AS own, who, USER() AS login FROM caller",
    )
    sql = "SELECT own, owner.who, caller.who, SUBSTRING_INDEX(login, '@', 1) FROM owner, caller"
    reader = user("SELECT ON *")
    for client, name in [(db, "root"), (reader, reader.name)] * 2:
        assert client.rows(sql) == [("root@%", "root@%", f"{name}@%", name)]


def test_a_temporary_table_lends_no_rights_on_the_table_it_hides(db, user):
    client = user("CREATE TEMPORARY TABLES ON *")
    client.run("CREATE TEMPORARY TABLE secret (s INT)", "INSERT INTO secret VALUES (1)")
    assert client.value("SELECT s FROM secret") == 1
    assert client.error(f"GRANT SELECT ON secret TO {client.name}")[0] == 1142
    client.run("DROP TABLE secret")
    assert client.error("DROP TABLE secret")[0] == 1142


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT nope FROM {}",
        "SELECT * FROM t JOIN {} USING (nope)",
        "WITH c AS (SELECT nope FROM {}) SELECT * FROM c",
        "WITH {0} AS (SELECT nope FROM {0}) SELECT * FROM {0}",
        "PREPARE p FROM 'SELECT nope FROM {}'",
        "INSERT INTO {} VALUES (1)",
        "UPDATE {} SET s = 1",
        "DELETE FROM {}",
        "INSERT INTO t SELECT * FROM {}",
        "DESCRIBE {}",
        "SHOW CREATE TABLE {}",
        "SHOW INDEX FROM {}",
        "CREATE TABLE {} (a INT)",
        "CREATE TABLE IF NOT EXISTS {} (a INT)",
        "DROP TABLE {}",
        "DROP TABLE IF EXISTS {}",
        "DROP VIEW {}",
        "TRUNCATE {}",
        "ALTER TABLE {} ADD s INT",
        "RENAME TABLE {} TO other",
    ],
)
def test_errors_do_not_tell_which_tables_exist(user, sql):
    client = user("SELECT ON t")

    def answer(table):
        number, message = client.error(sql.format(table))
        return number, message.replace(table, "?"), len(client.rows("SHOW WARNINGS"))

    assert answer("secret") == answer("missing")
    assert answer("secret")[0] == 1142


@pytest.mark.parametrize(
    "sql",
    [
        "USE {}",
        "SHOW TABLES FROM {}",
        "SHOW CREATE DATABASE {}",
        "CREATE DATABASE {}",
        "ALTER DATABASE {} CHARACTER SET utf8mb4",
        "DROP DATABASE {}",
        "DROP DATABASE IF EXISTS {}",
    ],
)
def test_errors_do_not_tell_which_databases_exist(db, user, sql):
    client = user()
    assert [client.error(sql.format(name))[0] for name in (db.database, "missing")] == [1044] * 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT nope FROM t",
        "SELECT nope FROM v",
        "WITH c AS (SELECT a FROM t) SELECT nope FROM c",
        "WITH c AS (SELECT a FROM t) UPDATE t, c SET t.a = nope",
        "DELETE x FROM t x WHERE nope",
    ],
)
def test_errors_about_permitted_tables_are_plain(user, sql):
    assert user("ALL ON t", "SELECT ON v").error(sql)[0] == 1054


def test_metadata_shows_only_what_is_granted(db, user):
    client = user("SELECT ON t", "SELECT ON v")
    assert client.rows("SHOW TABLES") == [("t",), ("v",)]
    assert "mysql" not in {name for (name,) in client.rows("SHOW DATABASES")}
    here = f"WHERE TABLE_SCHEMA = '{db.database}'"
    columns = client.rows(f"SELECT DISTINCT TABLE_NAME FROM information_schema.COLUMNS {here}")
    assert sorted(columns) == [("t",), ("v",)]
    assert client.value(f"SELECT VIEW_DEFINITION FROM information_schema.VIEWS {here}") == ""
    assert client.error("SELECT * FROM mysql.user")[0] == 1142
    grantee = f"'{client.name}'@'%'"
    assert client.rows("SELECT * FROM information_schema.TABLE_PRIVILEGES") == [
        (grantee, "def", db.database, table, "SELECT", "NO") for table in "tv"
    ]
    assert client.rows("SELECT * FROM information_schema.USER_PRIVILEGES") == [
        (grantee, "def", "USAGE", "NO")
    ]


def test_the_grant_tables(db, user):
    role = unique("r")
    db.run(f"CREATE ROLE {role}")
    name = user("SELECT ON *.*", "INSERT ON *", "UPDATE, SHOW VIEW ON v", role).name
    own = f"WHERE User = '{name}'"
    assert db.rows(f"SELECT Select_priv, Insert_priv FROM mysql.user {own}") == [("Y", "N")]
    assert db.rows(f"SELECT Db, Insert_priv FROM mysql.db {own}") == [(db.database, "Y")]
    assert db.value(f"SELECT Table_priv FROM mysql.tables_priv {own}") == "Update,Show View"
    assert db.value(f"SELECT FROM_USER FROM mysql.role_edges WHERE TO_USER = '{name}'") == role
    hashes = "SELECT COUNT(authentication_string) FROM mysql.user"
    assert user("SELECT ON *.*").value(hashes) == 0 < db.value(hashes)


def test_only_what_is_held_with_grant_option_is_passed_on(db, user):
    owner, other = user("SELECT, INSERT ON t", "GRANT OPTION ON t", "SELECT ON v"), user()
    owner.run(f"GRANT SELECT ON t TO {other.name}")
    assert other.value(f"SELECT a FROM {db.database}.t") == 10
    refused = {"DELETE ON t": 1142, "SELECT ON v": 1142, "SELECT ON *": 1044, "SELECT ON *.*": 1045}
    assert {g: owner.error(f"GRANT {g} TO {other.name}")[0] for g in refused} == refused


def test_show_grants_recreates_the_grants(db, user):
    role, copy = unique("r"), user()
    db.run(f"CREATE ROLE {role}")
    client = user("PROCESS ON *.*", "SELECT ON internal.*.*", "ALL ON *", "LOAD_PRIV ON t", role)
    db.run(f"GRANT USAGE ON t TO {client.name} WITH GRANT OPTION")
    to = f"TO `{client.name}`@`%`"
    lines = [line for (line,) in client.rows("SHOW GRANTS")]
    assert lines == [
        f"GRANT PROCESS ON *.* {to}",
        f"GRANT SELECT ON `internal`.*.* {to}",
        f"GRANT ALL PRIVILEGES ON `{db.database}`.* {to}",
        f"GRANT INSERT, UPDATE, DELETE ON `{db.database}`.`t` {to} WITH GRANT OPTION",
        f"GRANT `{role}`@`%` {to}",
    ]
    copied = [line.replace(client.name, copy.name) for line in lines]
    db.run(*copied)
    assert [line for (line,) in db.rows(f"SHOW GRANTS FOR {copy.name}")] == copied
    db.run(f"REVOKE ALL PRIVILEGES, GRANT OPTION FROM {client.name}", f"DROP ROLE {role}")
    assert client.rows("SHOW GRANTS") == [(f"GRANT USAGE ON *.* {to}",)]


def test_roles_nest_and_can_be_set_aside(db, user):
    inner, outer = unique("r"), unique("r")
    db.run(
        f"CREATE ROLE {inner}, {outer}",
        f"GRANT SELECT_PRIV ON t TO ROLE '{inner}'",
        f"GRANT '{inner}' TO {outer}",
    )
    client = user(outer)
    assert db.error(f"GRANT {outer} TO {inner}")[0] == 4027
    assert (outer, "", f"'{client.name}'@'%'") in db.rows("SHOW ROLES")
    for choice, allowed in [
        ("ROLE NONE", False),
        (f"ROLE {outer}", True),
        (f"ROLE ALL EXCEPT {outer}", False),
        ("ROLE DEFAULT", True),
        ("DEFAULT ROLE NONE TO CURRENT_USER", False),
        ("ROLE ALL", True),
    ]:
        client.run(f"SET {choice}")
        enabled = client.rows("SELECT ROLE_NAME FROM information_schema.ENABLED_ROLES")
        assert enabled == [(outer,)] * allowed
        assert client.value("SELECT CURRENT_ROLE()") == (f"`{outer}`@`%`" if allowed else "NONE")
        assert client.value("SELECT a FROM t") if allowed else client.error("SELECT a FROM t")
    applicable = client.rows("SELECT GRANTEE, ROLE_NAME FROM information_schema.APPLICABLE_ROLES")
    assert set(applicable) == {(client.name, outer), (outer, inner)}
    db.run(f"REVOKE {outer} FROM {client.name}")
    assert client.error("SELECT a FROM t")[0] == 1142


def test_who_may_grant_a_role(db, user):
    role, other = unique("r"), user()
    db.run(f"CREATE ROLE {role}", f"GRANT SELECT ON t TO {role}")
    member, sql = user(role), f"GRANT {role} TO {other.name}"
    assert member.error(sql)[0] == user("GRANT_PRIV ON *.*").error(sql)[0] == 1227
    user("GRANT_PRIV ON *.*", "SELECT ON t").run(sql)
    db.run(f"GRANT {role} TO {member.name} WITH ADMIN OPTION")
    member.run(f"REVOKE {role} FROM {other.name}")
    assert len(other.rows("SHOW GRANTS")) == 1


def test_others_connections_are_for_administrators(db, user):
    client, victim = user(), user()
    assert {row[1] for row in client.rows("SHOW PROCESSLIST")} == {client.name}
    assert victim.name in {row[1] for row in user("PROCESS ON *.*").rows("SHOW PROCESSLIST")}
    kill = f"KILL QUERY {victim.connection.thread_id()}"
    assert client.error(kill)[0] == 1095
    user("SUPER ON *.*").run(kill)


def test_a_binary_prepared_statement_meets_each_change_of_grants_and_rules(db, user):
    name, rule = user("SELECT ON t").name, unique("rule")
    with Connections(db.server.port, 60) as connections:
        client = connections.dial()
        login = client.login_packet(Cap.CLASSIC, db.database)
        client.write(login.replace(b"root\0", f"{name}\0".encode()))
        client.finish_authentication().succeeded("login")
        statement = client.prepare("SELECT a FROM t WHERE id = ?")

        def outcome():
            client.send_execute(statement, [(Type.LONG, 1)])
            return client.read_result(parse_binary_row).outcome

        assert outcome() == [(10,)]
        db.run(f"REVOKE SELECT ON t FROM {name}")
        assert outcome() == 1142
        assert client.call(Com.PREPARE, b"SELECT a FROM t").outcome == 1142
        assert client.call(Com.FIELD_LIST, b"t\0").outcome == 1142
        db.run(
            f"GRANT SELECT ON t TO {name}",
            f"CREATE SQL_BLOCK_RULE {rule} PROPERTIES ('sql' = 'FROM t')",
            f"SET PROPERTY FOR {name} 'sql_block_rules' = '{rule}'",
        )
        assert outcome() == 1105
        db.run(f"DROP SQL_BLOCK_RULE {rule}")
        assert outcome() == [(10,)]
