import pytest


@pytest.fixture
def db(db):
    db.run(*(f"CREATE TABLE {name} (x INT, y INT)" for name in "abc"))
    return db
