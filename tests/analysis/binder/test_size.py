import pytest

from analysis import analyzer
from analysis.base.errors import SqlError


def test_views_written_out_count_toward_the_limit_on_columns(world, monkeypatch):
    monkeypatch.setattr(analyzer, "_MOST_IDS", 100)
    world.bind("SELECT * FROM v")
    with pytest.raises(SqlError, match="over 100 columns"):
        world.bind(" UNION ALL ".join(["SELECT * FROM v"] * 20))
