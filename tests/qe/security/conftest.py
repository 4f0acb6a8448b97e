import contextlib

import pytest

from tests.harness.users import new_user


@pytest.fixture
def user(db):
    """Makes clients of new accounts: `user("SELECT ON t")`."""
    with contextlib.ExitStack() as clients:
        yield lambda *grants: clients.enter_context(new_user(db, *grants))
