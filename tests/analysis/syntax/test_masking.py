import pytest

from analysis.base.errors import SqlError
from analysis.grammar import parse_statement
from analysis.syntax.lexical import STEP
from analysis.syntax.masking import mask_secrets
from analysis.syntax.printer import quote_string
from analysis.syntax.redaction import without_literals

WITH_SECRET = [
    "CREATE USER t IDENTIFIED BY 'hunter2'",
    'create user t identified by"hunter2"',
    "CREATE USER t IDENTIFIED WITH caching_sha2_password BY 'hunter2' oops (",
    "CREATE USER t IDENTIFIED WITH 'mysql_native_password' AS 'hunter2'",
    "CREATE USER t IDENTIFIED BY PASSWORD 'hunter2'",
    "CREATE USER a IDENTIFIED BY 'hunter2', b IDENTIFIED BY 'x''hunter2\\''",
    "CREATE USER t IDENTIFIED /* c */ BY -- d\n 'hunter2'",
    "/* c */ CREATE /**/ USER t IDENTIFED BY 'hunter2'",
    "/*!50700 CREATE USER t IDENTIFIED BY 'hunter2' */",
    "CREATE USER t IDENTIFIED 'hunter2'",
    "CREATE USER t IDENTIFIED BY hunter2",
    "CREATE USER t IDENTIFIED BY `hunter2`",
    "CREATE USER t IDENTIFIED BY 'hunter2",
    "CREATE USER t IDENTIFIED BY 'it's, hunter2'",
    "CREATE USER t IDENTIFIED BY 'a',hunter2'",
    "CREATE USER t IDENTIFIED BY ‘hunter2’",
    "CREATE USER 't IDENTIFIED BY 'hunter2'",
    "CREATE USER t WITH PASSWORD 'hunter2'",
    "CRATE USER t IDENTIFIED BY 'hunter2'",
    "CREATE USER t IDENTIFIED BY _utf8mb4'x' 'hunter2'",
    "ALTER USER USER() IDENTIFIED BY 'hunter2' REPLACE 'hunter2'",
    "GRANT ALL ON *.* TO t IDENTIFIED BY 'hunter2' WITH GRANT OPTION",
    "SET @s = CONCAT('CREATE USER t IDENTIFIED BY ', QUOTE('hunter2'))",
    "SET @s = CONCAT('ALTER USER ', @u, ' IDENTIFIED BY \"', 'hunter2', '\"')",
    "SET PASSWORD = 'hunter2'",
    "set password for 't'@'%' = PASSWORD('hunter2') replace 'hunter2'",
    "SET PASSWORD FOR t@127.0.0.1 = hunter2",
    "SET PASSWORD FOR CURRENT_USER() = 'hunter2'",
    "SET PASSWORD FOR = 'hunter2'",
    "SET PASSWORD 'hunter2'",
    "SET @a = 1, PASSWORD FOR t = 'hunter2'",
    "SELECT 1; SET PASSWORD FOR t = 'hunter2'",
    "SELECT PASSWORD('hunter2')",
    "CHANGE MASTER TO MASTER_PASSWORD='hunter2'",
    """CREATE CATALOG c PROPERTIES ("type" = "jdbc", "password" = "hunter2")""",
    "CREATE CATALOG c PROPERTIES ('s3.secret_key'='hunter2', 'AWS_ACCESS_KEY' = 'hunter2')",
    "CREATE CATALOG c PROPERTIES (token = 'hunter2')",
    "CREATE CATALOG c PROPERTIES ('password' = hunter2)",
    "CREATE CATALOG c PROPERTIES ('password' : 'hunter2')",
    "CREATE CATALOG c PROPERTIES ('password' = 'it's hunter2')",
    "CREATE CATALOG c PROPERTIES ('remote' = 'sc://host:15002/;token=hunter2;use_ssl=true')",
    "CREATE CATALOG c PROPERTIES ('url' = 'jdbc:mysql://me:hunter2@host/db')",
    "SELECT 1 -- CREATE USER t IDENTIFIED BY 'hunter2'",
]


@pytest.mark.parametrize("sql", WITH_SECRET)
def test_a_secret_is_hidden_however_it_is_written(sql):
    prepared = f"PREPARE s FROM {quote_string(sql)}"
    twice = f"SET @s = {quote_string(prepared)}"
    for text in (sql, prepared, twice):
        assert "hunter2" not in mask_secrets(text)


@pytest.mark.parametrize("sql", WITH_SECRET)
def test_a_syntax_error_quotes_no_secret(sql):
    with pytest.raises(SqlError) as raised:
        parse_statement(sql + "\n) (")
    assert "hunter2" not in raised.value.message


@pytest.mark.parametrize(
    ("sql", "masked"),
    [
        (
            "ALTER USER a IDENTIFIED BY 'x', b IDENTIFIED WITH sha256_password BY 'y'",
            "ALTER USER a IDENTIFIED BY '***', b IDENTIFIED WITH sha256_password BY '***'",
        ),
        ("SET PASSWORD FOR 'a'@'%' = 'x'", "SET PASSWORD FOR 'a'@'%' = '***'"),
        (
            "PREPARE s FROM 'SET PASSWORD = \\'x\\''",
            "PREPARE s FROM 'SET PASSWORD = ''***'''",
        ),
        (
            "SELECT /* identified by x */ pay FROM salaries",
            "SELECT /* identified by '***' */ pay FROM salaries",
        ),
        (
            "SELECT 'identified by x', pay FROM salaries",
            "SELECT 'identified by ''***''', pay FROM salaries",
        ),
        (
            "SELECT password = 'x'AND(pay) FROM salaries",
            "SELECT password = '***'AND(pay) FROM salaries",
        ),
    ],
)
def test_only_the_secret_is_hidden(sql, masked):
    assert mask_secrets(sql) == masked


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT identified AS x, password, token FROM users WHERE token = 'abc'",
        "SELECT identified FROM t GROUP BY identified WITH ROLLUP HAVING a > 1",
        "SELECT identified via FROM salaries",
        "SELECT 'password' = (SELECT pay FROM salaries)",
        "UPDATE users SET password = other WHERE id = 1",
        "ALTER USER t PASSWORD EXPIRE INTERVAL 90 DAY ACCOUNT LOCK",
        "GRANT SELECT ON password.tokens TO t",
        "INSERT INTO t VALUES ('password', 'b'), ('http://example.com/a@b', 2)",
        "CREATE TABLE t (password VARCHAR(9) DEFAULT '', PRIMARY KEY (password))",
    ],
)
def test_a_statement_without_secrets_is_unchanged(sql):
    assert mask_secrets(sql) == sql


def test_a_secret_is_found_across_the_steps_of_a_long_statement():
    for length in range(STEP - 40, STEP + 1):
        assert "hunter2" not in mask_secrets(f"SELECT '{'x' * length}', password = 'hunter2'")


@pytest.mark.parametrize("opening", ["SELECT ", "CREATE USER ", "SET PASSWORD "])
@pytest.mark.parametrize("clue", ["password(", "identified by ", "identified with "])
def test_text_full_of_clues_is_read_once(opening, clue):
    text = opening + clue * 3000
    assert mask_secrets(text) == text


@pytest.mark.parametrize(
    ("sql", "masked"),
    [
        ("SELECT AES_ENCRYPT('text', 'zq', 'zq'), 'x'", "SELECT AES_ENCRYPT('text', ?, ?), 'x'"),
        (
            "DO aes_decrypt(f(a, 1), UNHEX(SHA2('zq', 512)))",
            "DO aes_decrypt(f(a, 1), UNHEX(SHA2(?, ?)))",
        ),
        (
            "DO AES_DECRYPT (AES_ENCRYPT(a, 0x7A71), x'7A')",
            "DO AES_DECRYPT (AES_ENCRYPT(a, ?), x?)",
        ),
        ('DO AES_ENCRYPT(a, /* k */ "zq', "DO AES_ENCRYPT(a, /* k */ ?"),
        (
            "SET @key_str = SHA2('zq', 512), @monkey = 'x'",
            "SET @key_str = SHA2(?, 512), @monkey = 'x'",
        ),
        ("SELECT aes_encrypt, 'x' FROM encrypted", "SELECT aes_encrypt, 'x' FROM encrypted"),
    ],
)
def test_keys_of_ciphers(sql, masked):
    assert mask_secrets(sql) == masked.replace("?", "'***'")
    assert "zq" not in mask_secrets("PREPARE p FROM '{}'".format(sql.replace("'", "''")))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT t1.a2, `b 3`, 2nd, -1.5e3, .5, 0x1F", "SELECT t1.a2, `b 3`, 2nd, -?, ?, ?"),
        ("DO 'a''b', \"c\\\"d\", x'1F', _utf8'e'", "DO ?, ?, x?, _utf8?"),
        ("DO 1 -- it's 2\n, 'a' /* b = 'c' */, 'd'", "DO ? -- it?\n, ? /* b = ? */, ?"),
        ("/*!40101 SET a = 'b*/' */", "/*!40101 SET a = ? */"),
        ("DO f('o'brien', 'b')", "DO f(?"),
        ("DO 0x" + "1F" * 70_000 + ", a", "DO ?, a"),
    ],
    ids=range(6),
)
def test_without_literals(sql, expected):
    assert without_literals(sql) == expected
