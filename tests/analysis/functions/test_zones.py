"""Where MySQL cannot be the judge: its zone tables end in 2037, and it may lose an instant."""

import datetime as dt

import pytest

from analysis.values.zones import UTC, periods, shifted

_ZONES = [
    "America/New_York",
    "Africa/Casablanca",
    "America/Boa_Vista",
    "Pacific/Apia",
    "Asia/Tokyo",
]


@pytest.mark.parametrize("zone", _ZONES)
def test_columns_and_constants_agree_around_every_change(db, zone):
    changes = [each.start for each in periods(zone, 10**6, 33 * 10**8, local=True)]
    moments = [
        dt.datetime(1970, 1, 1) + dt.timedelta(seconds=change + seconds)
        for change in changes
        for seconds in (-1, 0, 1800, 5 * 3600)
    ]
    db.run("CREATE TABLE t (d DATETIME)")
    db.run("INSERT INTO t VALUES " + ", ".join(f"('{moment}')" for moment in moments))
    rows = db.rows(
        f"SELECT d, CONVERT_TZ(d, '{zone}', 'UTC'), CONVERT_TZ(d, 'UTC', '{zone}') FROM t"
    )
    assert sorted(rows) == sorted(
        (m, shifted(m, zone, UTC), shifted(m, UTC, zone)) for m in moments
    )


@pytest.mark.parametrize(
    "source",
    [
        "v",
        "(SELECT * FROM v ORDER BY at LIMIT 5) d",
        "(SELECT at FROM t UNION ALL SELECT at FROM t WHERE FALSE) d",
        "(WITH c AS (SELECT * FROM t) SELECT * FROM c) d",
    ],
)
def test_the_repeated_hour_keeps_its_instants_through_any_source(db, source):
    db.run("CREATE TABLE t (at TIMESTAMP)")
    db.run("INSERT INTO t VALUES ('2024-11-03 05:30:00'), ('2024-11-03 06:15:00')")
    db.run("CREATE VIEW v AS SELECT * FROM t")
    db.run("SET time_zone = 'America/New_York'")
    db.run("CREATE TABLE copy (at TIMESTAMP(3))")
    db.run(f"INSERT INTO copy SELECT at FROM {source}")
    for rows in (source, "copy"):
        seconds = db.rows(f"SELECT UNIX_TIMESTAMP(at) FROM {rows} ORDER BY at")
        assert list(seconds) == [(1730611800,), (1730614500,)]
