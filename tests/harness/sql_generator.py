"""Random SQL text from a grammar, and random damage to it. It need not mean anything."""

import re

from tests.harness.recorded.reader import FILES, read

# Each rule's first choice is the one that ends the recursion. `<x>?` may be left out.
MYSQL = {
    "name": r"a ¦ b ¦ `x y` ¦ `a``b` ¦ 2fa ¦ status ¦ été ¦ full ¦ `select` ¦ offset ¦ a$b",
    "column": "<name> ¦ t.<name> ¦ t.order ¦ d.t.<name> ¦ `t` . <name> ¦ t.1e3",
    "string": r"""'s' ¦ '' ¦ 'it''s' ¦ "q""q" ¦ 'a\'\\\n\%' ¦ '-- ; /*' ¦ '北京'""",
    "literal": """1 ¦ 007 ¦ 1.50 ¦ .5 ¦ 5. ¦ 1e3 ¦ 1.E-2 ¦ 0x4a1 ¦ x'' ¦ b'101' ¦ 0b1 ¦ NULL ¦ true
        ¦ <string> ¦ <string> <string> ¦ _latin1 <string> ¦ N'n' ¦ _binary 0x41 ¦ ?
        ¦ DATE '2024-01-02' ¦ {t '10:11:12'} ¦ @v ¦ @'a b' ¦ @a.b ¦ @@time_zone ¦ @@global.port""",
    "unit": "DAY ¦ HOUR_MINUTE ¦ SQL_TSI_WEEK",
    "type": """SIGNED ¦ UNSIGNED INTEGER ¦ CHAR(3) ¦ CHAR CHARACTER SET latin1 ¦ DECIMAL(5, 2)
        ¦ BINARY(2) ¦ DATETIME(3) ¦ DOUBLE PRECISION ¦ JSON ¦ NCHAR ¦ CHAR(1) BINARY""",
    "operator": "+ ¦ - ¦ * ¦ / ¦ % ¦ DIV ¦ MOD ¦ & ¦ | ¦ ^ ¦ << ¦ >>",
    "comparison": "= ¦ != ¦ <> ¦ < ¦ <= ¦ > ¦ >=",
    "not": "NOT",
    "simple": """<column> ¦ <literal> ¦ <literal> ¦ ( <expr> ) ¦ - <simple> ¦ + <simple>
        ¦ ! <simple> ¦ ~ <simple> ¦ BINARY <simple> ¦ <simple> COLLATE utf8mb4_bin ¦ <call>
        ¦ <call> ¦ ( <query> ) ¦ EXISTS ( <query> ) ¦ ( <expr> , <list> ) ¦ <column> ->> '$.a'
        ¦ CASE <expr>? WHEN <expr> THEN <expr> <else>? END ¦ ROW ( <expr> , <expr> )
        ¦ ( @v := <expr> ) ¦ ( INTERVAL <expr> <unit> + <expr> ) ¦ DEFAULT ( <column> )""",
    "else": "ELSE <expr>",
    "call": """CURRENT_DATE ¦ now(3) ¦ CURRENT_TIMESTAMP ( ) ¦ concat( <list> ) ¦ count(*) <over>?
        ¦ sum( DISTINCT <expr> ) ¦ count( DISTINCT <list> ) ¦ IF ( <expr> , <expr> , <expr> )
        ¦ LEFT ( <expr> , <expr> ) ¦ cast( <expr> AS <type> ) ¦ CONVERT ( <expr> , <type> )
        ¦ CONVERT ( <expr> USING latin1 ) ¦ CHAR ( <list> USING binary ) ¦ trim( <expr> )
        ¦ trim( LEADING <expr>? FROM <expr> ) ¦ extract( <unit> FROM <expr> )
        ¦ position( <sum> IN <expr> ) ¦ substring( <expr> FROM <expr> FOR <expr> )
        ¦ date_add( <expr> , INTERVAL <expr> <unit> ) ¦ adddate( <expr> , <expr> )
        ¦ timestampdiff( DAY , <expr> , <expr> ) ¦ get_format( DATE , <expr> )
        ¦ group_concat( DISTINCT <list> <order>? SEPARATOR <string> ) ¦ rank() <over>
        ¦ lag( <expr> , 2 , <expr> ) RESPECT NULLS <over> ¦ INTERVAL ( <expr> , <list> )
        ¦ json_value( <simple> , '$.a' RETURNING <type> DEFAULT 1 ON EMPTY ERROR ON ERROR )""",
    "over": "OVER w ¦ OVER ( <window> )",
    "window": "<order>? ¦ w <frame>? ¦ PARTITION BY <list> <order>? <frame>?",
    "frame": """ROWS 1 PRECEDING ¦ ROWS BETWEEN UNBOUNDED PRECEDING AND ? FOLLOWING
        ¦ RANGE BETWEEN INTERVAL <expr> <unit> PRECEDING AND CURRENT ROW""",
    "sum": "<simple> ¦ <simple> ¦ <sum> <operator> <sum> ¦ <simple> - INTERVAL <expr> <unit>",
    "predicate": """<sum> ¦ <sum> ¦ <sum> ¦ <sum> <not>? IN ( <list> ) ¦ <sum> IN ( <query> )
        ¦ <sum> <not>? BETWEEN <sum> AND <predicate> ¦ <sum> <not>? LIKE <simple>
        ¦ <sum> LIKE <simple> ESCAPE '!' ¦ <sum> <not>? RLIKE <sum> ¦ <sum> SOUNDS LIKE <sum>
        ¦ <sum> MEMBER OF ( <simple> )""",
    "test": """<predicate> ¦ <predicate> ¦ <predicate> ¦ <test> IS <not>? NULL
        ¦ <test> <comparison> <predicate> ¦ <test> <=> <predicate>
        ¦ <test> <comparison> ALL ( <query> )""",
    "logic": "AND ¦ OR ¦ XOR ¦ && ¦ ||",
    "expr": "<test> ¦ <test> ¦ <simple> ¦ NOT <expr> ¦ <expr> <logic> <expr> ¦ <test> IS TRUE",
    "list": "<expr> ¦ <expr> , <list>",
    "items": "<expr> ¦ t.* ¦ <expr> AS <name> ¦ ( <expr> ) 'label' ¦ <items> , <items>",
    "factor": """t ¦ d.t AS <name> ¦ t PARTITION ( p ) x USE INDEX ( PRIMARY , i ) ¦ ( t , <from> )
        ¦ ( <query> ) x ¦ LATERAL ( <query> ) AS x ( a , b ) ¦ JSON_TABLE ( <expr> , '$' COLUMNS (
        n FOR ORDINALITY , NESTED PATH '$' COLUMNS ( v INT PATH '$' DEFAULT '1' ON EMPTY ) ) ) j""",
    "joined": """<factor> ¦ <factor> ¦ <joined> JOIN <joined> ¦ <joined> NATURAL LEFT JOIN <factor>
        ¦ <joined> LEFT OUTER JOIN <joined> ON <expr> ¦ <joined> CROSS JOIN <joined> USING ( a )""",
    "from": "<joined> ¦ <joined> ¦ <from> , <joined>",
    "where": "WHERE <expr>",
    "group": "GROUP BY <list> ¦ GROUP BY <list> WITH ROLLUP HAVING <expr>",
    "named": "WINDOW w AS ( <window> )",
    "order": "ORDER BY <list> ¦ ORDER BY <expr> DESC , <expr> ASC",
    "limit": "LIMIT 1 ¦ LIMIT 1 , 2 ¦ LIMIT ? , ? ¦ LIMIT ? OFFSET ?",
    "lock": "FOR UPDATE ¦ LOCK IN SHARE MODE ¦ FOR SHARE SKIP LOCKED",
    "select": """SELECT <items> ¦ SELECT DISTINCT * FROM <from> ¦ TABLE t ¦ VALUES ROW ( <list> )
        ¦ SELECT <items> FROM <from> <where>? <group>? <named>? ¦ SELECT /*! 1 + */ 1 FROM DUAL""",
    "operation": "UNION ¦ UNION ALL ¦ EXCEPT ¦ INTERSECT DISTINCT",
    "body": "<select> ¦ <select> ¦ ( <query> ) ¦ <body> <operation> <body>",
    "query": """<body> ¦ <body> <order>? <limit>? ¦ <select> <lock>
        ¦ WITH RECURSIVE c ( a ) AS ( <query> ) , e AS ( <query> ) <body> <limit>?""",
}
_DORIS_CHOICES = {
    "simple": "[ <list>? ] ¦ <column> [ <expr> ] ¦ array_map( ( x , y ) -> <expr> , <list> )",
    "type": "ARRAY<ARRAY<INT>> ¦ STRING ¦ DECIMALV3(9, 2)",
    "items": "t.* EXCEPT ( a , b )",
    "factor": "<factor> LATERAL VIEW explode( <expr> ) x AS c",
    "joined": "<joined> FULL JOIN <factor> ON <expr> ¦ <joined> LEFT ANTI JOIN t USING ( a )",
    "group": "GROUP BY CUBE ( <list> ) ¦ GROUP BY GROUPING SETS ( ( <list> ) , ( ) )",
    "named": "QUALIFY <expr>",
    "order": "ORDER BY <expr> DESC NULLS FIRST",
    "operation": "MINUS",
}
DORIS = MYSQL | {rule: f"{MYSQL[rule]} ¦ {more}" for rule, more in _DORIS_CHOICES.items()}

_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|`[^`]*`|[\w@.$]+|[<>=!|&:-]+|\S")
_NOISE = [
    *"()',;`\"\\@.?*{[\0\udcff",
    "/*",
    "*/",
    "/*!",
    "-- ",
    "NULL",
    "-1",
    "9" * 30,
    "''",
    "1e999",
]


def generate(random, template, grammar=DORIS, depth=7):
    """The template, with each `<rule>` in it replaced by one of that rule's choices."""

    def expand(found):
        if found[2] and (depth <= 0 or random.random() < 0.5):
            return ""
        choices = grammar[found[1]].split("¦")
        choice = choices[0] if depth <= 0 and "<" in choices[0] else random.choice(choices)
        return generate(random, " ".join(choice.split()), grammar, depth - 1)

    return re.sub(r"<([a-z]+)>(\??)", expand, template)


def damaged(random, text, donors=_NOISE):
    """The text with a token dropped, doubled, moved, or replaced by one of the donors."""
    tokens = list(_TOKEN.finditer(text))
    target = random.choice(tokens)
    other = random.choice(tokens)[0]
    new = random.choice(["", f"{target[0]} {other}", other, random.choice(donors)])
    return f"{text[: target.start()]} {new} {text[target.end() :]}"


def recorded_statements():
    """Each recorded case's statements, file by file."""
    return {file.stem: [case.sql for case in read(file).cases_for("portico")] for file in FILES}
