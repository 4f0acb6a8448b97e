"""GET_LOCK between connections."""

from concurrent.futures import ThreadPoolExecutor


def test_a_lock_excludes_others_until_its_connection_ends(db):
    with db.another() as holder:
        assert holder.value("SELECT GET_LOCK(DATABASE(), 0)") == 1
        assert db.rows("SELECT GET_LOCK(DATABASE(), 0.1), RELEASE_LOCK(DATABASE())") == [(0, 0)]
    assert db.value("SELECT GET_LOCK(DATABASE(), 30)") == 1


def test_one_side_of_a_deadlock_is_refused(db):
    def take(client, name):
        try:
            return client.value(f"SELECT GET_LOCK('{name}', 30)")
        except Exception as error:
            client.run("DO RELEASE_ALL_LOCKS()")
            return error.args[0]

    with db.another() as other, ThreadPoolExecutor() as pool:
        assert (take(db, "left"), take(other, "right")) == (1, 1)
        assert sorted(pool.map(take, (db, other), ("right", "left"))) == [1, 3058]


def test_a_call_that_might_not_run_once_is_refused(db):
    db.run("CREATE TABLE t (name TEXT)")
    assert db.error("SELECT GET_LOCK(name, 0) FROM t")[0] == 1235
    assert db.error("SELECT IF(RAND() > 2, GET_LOCK('never', 0), 0)")[0] == 1235
    assert db.value("SELECT IS_FREE_LOCK('never')") == 1
