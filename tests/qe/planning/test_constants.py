"""A row of constants, which skips the engine, is what the engine would have sent."""

import pymysql
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

VALUES = st.one_of(
    st.none(),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=20),
    st.binary(max_size=20),
)


def test_agrees_with_the_engine(db):
    db.run("CREATE TABLE one AS SELECT 1 AS a")

    @settings(
        derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
    )
    @given(st.lists(VALUES, min_size=1, max_size=4))
    def check(values):
        sql = "SELECT " + ", ".join(f"%s AS c{n}" for n in range(len(values)))
        from_engine = undecoded.rows(f"{sql} FROM one", values)
        for _ in ("compiled", "cached", "already encoded"):
            assert undecoded.rows(sql, values) == from_engine

    with db.another(conv=pymysql.converters.encoders) as undecoded:
        check()
