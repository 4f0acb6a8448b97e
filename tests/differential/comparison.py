"""Running generated queries on two servers, and shrinking those on which they differ."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum

from tests.differential.generator import Generator
from tests.differential.known import documented
from tests.differential.tables import setup
from tests.harness.recorded.comparer import row_difference
from tests.harness.recorded.outcomes import Error, Rows, summarize
from tests.harness.recorded.session import Session
from tests.harness.recorded.words import is_ordered

_QUERIES_PER_DATA_SET = 500
_SHRINKING_STEPS = 150
_INTERNAL_ERRORS = (1105, 1815)


class Verdict(Enum):
    SAME = "same rows and types"
    BOTH_REFUSE = "both refuse"
    DOCUMENTED = "documented difference"
    REFUSED = "only Portico refuses"
    BROKEN = "internal error"
    DIFFERENT = "silent difference"


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    findings: list = field(default_factory=list)

    @property
    def failed(self):
        return bool(self.counts[Verdict.DIFFERENT] or self.counts[Verdict.BROKEN])

    def __str__(self):
        return "\n".join(f"{self.counts[verdict]:7} {verdict.value}" for verdict in Verdict)


def judge(sql, mysql, portico):
    expected, actual = mysql.execute(sql), portico.execute(sql)
    if isinstance(expected, Error) and expected.from_client:
        raise ConnectionError(f"MySQL went away at {sql}")
    if isinstance(actual, Error):
        if actual.number in _INTERNAL_ERRORS or actual.from_client:
            return Verdict.BROKEN, summarize(actual)
        verdict = Verdict.BOTH_REFUSE if isinstance(expected, Error) else Verdict.REFUSED
        return verdict, summarize(actual)
    if not isinstance(expected, Rows):
        difference = f"MySQL gives {summarize(expected)}"
    elif expected.types != actual.types:
        difference = f"expected types {expected.types}, got {actual.types}"
    else:
        difference = row_difference(expected, actual, is_ordered(sql))
    if difference is None:
        return Verdict.SAME, ""
    reason = documented(sql, expected, actual)
    return (Verdict.DOCUMENTED, reason) if reason else (Verdict.DIFFERENT, difference)


def shrink(query, verdict, detail, mysql, portico):
    candidates = query.simpler()
    for _ in range(_SHRINKING_STEPS):
        if (smaller := next(candidates, None)) is None:
            break
        found, about = judge(str(smaller), mysql, portico)
        if found is verdict and about.startswith("MySQL") == detail.startswith("MySQL"):
            query, detail, candidates = smaller, about, smaller.simpler()
    return query, detail


def compare(portico_port, mysql_port, first, count, tell=lambda finding: None):
    """Query number n is the same in every run, and so are the rows that it reads."""
    report = Report()
    numbers = range(first, first + count)
    for data_set in sorted({number // _QUERIES_PER_DATA_SET for number in numbers}):
        with closing(Session(mysql_port)) as mysql, closing(Session(portico_port)) as portico:
            for statement in setup(data_set):
                for outcome in mysql.execute(statement), portico.execute(statement):
                    assert not isinstance(outcome, Error), summarize(outcome)
            for number in (n for n in numbers if n // _QUERIES_PER_DATA_SET == data_set):
                query = Generator(number).query()
                verdict, detail = judge(str(query), mysql, portico)
                report.counts[verdict] += 1
                if verdict not in (Verdict.SAME, Verdict.BOTH_REFUSE):
                    query, detail = shrink(query, verdict, detail, mysql, portico)
                    report.findings.append(f"#{number} {verdict.value}: {query}\n    {detail}")
                    tell(report.findings[-1])
    return report
