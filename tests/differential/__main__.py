"""Compare Portico with a real MySQL on random queries: python -m tests.differential --help"""

import argparse
import functools
import sys
from contextlib import ExitStack

from fe.testing import temporary_server
from tests.differential.comparison import compare
from tests.harness.reference_mysql import reference_mysql


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--count", type=int, default=20_000, help="how many queries")
    parser.add_argument("--first", type=int, default=0, help="the first query's number, its seed")
    parser.add_argument("--port", type=int, help="of a running Portico; else one is started")
    parser.add_argument("--mysql-port", type=int, help="of a running MySQL; else one is started")
    parser.add_argument("--mysqld", default="mysqld", help="the program to start")
    options = parser.parse_args()
    with ExitStack() as stack:
        port = options.port or stack.enter_context(temporary_server()).port
        mysql_port = options.mysql_port or stack.enter_context(reference_mysql(options.mysqld))
        tell = functools.partial(print, flush=True)
        report = compare(port, mysql_port, options.first, options.count, tell)
    print(report)
    return int(report.failed)


sys.exit(main())
