"""Write MySQL's outcomes into `.test` files: python -m tests.harness.record MYSQL_PORT FILE..."""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tests.harness.recorded.outcomes import Error, Rows, encode_row, summarize
from tests.harness.recorded.reader import read
from tests.harness.recorded.session import Session
from tests.harness.recorded.words import is_ordered


def record(port: int, path: Path) -> None:
    """Comments and marks of known differences stay. After a failure the file is as it was."""
    recording = read(path)
    with closing(Session(port)) as session:
        for case in recording.cases_for("mysql"):
            outcome = session.execute(case.sql)
            if isinstance(outcome, Error) and (case.is_setup or outcome.from_client):
                raise ValueError(f"{path}:{case.line}: not recorded: {summarize(outcome)}")
            if isinstance(outcome, Rows) and not is_ordered(case.sql):
                # Sorted, so that recording again changes nothing.
                outcome = replace(outcome, rows=tuple(sorted(outcome.rows, key=encode_row)))
            case.expected = None if case.is_setup else outcome
    path.write_text(str(recording), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    try:
        for name in sys.argv[2:]:
            record(int(sys.argv[1]), Path(name))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
