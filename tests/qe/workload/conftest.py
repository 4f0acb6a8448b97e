import pytest

from fe.testing import temporary_server


@pytest.fixture(scope="package")
def server():
    """Groups, and the limit on connections, would reach other tests."""
    with temporary_server(qe_max_connection=12) as running:
        yield running
        assert running.stderr == ""
