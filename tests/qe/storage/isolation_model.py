"""What each isolation level allows, on a table t (id PRIMARY KEY, grp, n).

`after` takes a world and a statement that has finished, and gives the worlds in which the level
allows its outcome. It says nothing of who must wait or be rolled back, only of what is never seen.
"""

import copy
import itertools
from dataclasses import dataclass, field

RC, RR, SERIALIZABLE = "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"
ROLLED_BACK, DUPLICATE = 1213, 1062


@dataclass(frozen=True)
class Step:
    verb: str  # read, share, lock, add, move, delete, insert, upsert, commit or rollback
    column: str = "id"
    value: int = 0
    amount: int = 0

    def matches(self, id, row):
        return row is not None and (id if self.column == "id" else row[0]) == self.value

    @property
    def sql(self):
        where = f"WHERE {self.column} = {self.value}"
        insert = f"INSERT INTO t VALUES ({self.value}, {self.amount % 2}, {self.amount})"
        return {
            "read": f"SELECT * FROM t {where}",
            "share": f"SELECT * FROM t {where} FOR SHARE",
            "lock": f"SELECT * FROM t {where} FOR UPDATE",
            "add": f"UPDATE t SET n = n + {self.amount} {where}",
            "move": f"UPDATE t SET grp = 1 - grp {where}",
            "delete": f"DELETE FROM t {where}",
            "insert": insert,
            "upsert": f"{insert} ON DUPLICATE KEY UPDATE n = n + {self.amount}",
        }.get(self.verb, self.verb)


@dataclass
class Open:
    writes: dict = field(default_factory=dict)  # by id: the row, or None if it is deleted
    locks: dict = field(default_factory=dict)  # by id: whether it is exclusive
    ranges: list = field(default_factory=list)
    snapshot: dict | None = None


@dataclass
class World:
    level: str
    rows: dict  # committed, by id: grp and n
    open: dict = field(default_factory=dict)


def after(world, who, step, outcome, rows_at_start):
    """`rows_at_start` were committed when it was sent; they differ if it has had to wait."""
    world = copy.deepcopy(world)
    own = world.open.setdefault(who, Open())
    if outcome == ("error", ROLLED_BACK) or step.verb in ("commit", "rollback"):
        if step.verb == "commit":
            world.rows = _overlaid(world.rows, own)
        del world.open[who]
        return [world]
    if step.verb == "read" and world.level != SERIALIZABLE:
        if world.level == RC or own.snapshot is None:
            own.snapshot = world.rows
        seen = _overlaid(own.snapshot, own)
        return [world] * (outcome == _listed(seen, [i for i in seen if step.matches(i, seen[i])]))

    latest = _overlaid(world.rows, own)
    ids = [id for id in latest if step.matches(id, latest[id])]
    # Without locks on ranges, a scan that waits may already have passed a row that then comes.
    late = [
        id for id in ids if id not in own.writes and not step.matches(id, rows_at_start.get(id))
    ]
    missable = late if world.level == RC and step.verb not in ("insert", "upsert") else []
    choices = (c for n in range(len(missable) + 1) for c in itertools.combinations(missable, n))
    worlds = (
        _acted(
            copy.deepcopy(world), who, step, outcome, latest, [i for i in ids if i not in missed]
        )
        for missed in choices
    )
    return list(filter(None, worlds))


def _acted(world, who, step, outcome, latest, ids):
    own, others = world.open[who], [each for name, each in world.open.items() if name != who]
    exclusive, writes, expected = True, {}, ("count", len(ids))
    if step.verb in ("read", "share", "lock"):
        exclusive, expected = step.verb == "lock", _listed(latest, ids)
    elif step.verb == "insert" and ids:
        exclusive, expected = False, ("error", DUPLICATE)
    elif step.verb in ("insert", "upsert") and not ids:
        writes, expected = {step.value: (step.amount % 2, step.amount)}, ("count", 1)
    elif step.verb == "move":
        writes = {id: (1 - latest[id][0], latest[id][1]) for id in ids}
    elif step.verb == "delete":
        writes = dict.fromkeys(ids)
    else:
        writes = {id: (latest[id][0], latest[id][1] + step.amount) for id in ids}
        expected = ("count", len(ids) * (2 if step.verb == "upsert" else 1))

    covers = world.level != RC and step.verb not in ("insert", "upsert")
    for other in others:
        if any(id in other.locks and (exclusive or other.locks[id]) for id in (*ids, *writes)):
            return None
        if any(each.matches(*write) for each in other.ranges for write in writes.items()):
            return None
        if covers and any(step.matches(*write) for write in other.writes.items()):
            return None
    own.writes |= writes
    own.locks |= {id: exclusive or own.locks.get(id, False) for id in (*ids, *writes)}
    own.ranges += [step] * covers
    return world if outcome == expected else None


def _overlaid(rows, own):
    return {id: row for id, row in (rows | own.writes).items() if row is not None}


def _listed(rows, ids):
    return "rows", sorted((id, *rows[id]) for id in ids)
