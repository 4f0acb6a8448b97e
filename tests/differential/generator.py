"""Well-typed random queries, as trees that can be made smaller."""

import random
import re
from dataclasses import dataclass, replace

from tests.differential import forms
from tests.differential.tables import COLUMNS, LITERALS, TABLES

_HOLE = re.compile(r"<([a-z_]+)>")


@dataclass(frozen=True)
class Piece:
    """Text with smaller pieces in it. One may be swapped for a piece within it of the same sort."""

    parts: tuple
    sort: str = ""
    optional: bool = False

    def __str__(self):
        return "".join(map(str, self.parts))

    def within(self):
        for part in self.parts:
            if isinstance(part, Piece):
                yield part
                yield from part.within()

    def simpler(self):
        """Pieces that are one step smaller."""
        if self.optional:
            yield Piece(())
        if self.sort:
            yield from (piece for piece in self.within() if piece.sort == self.sort)
        for at, part in enumerate(self.parts):
            for smaller in part.simpler() if isinstance(part, Piece) else ():
                yield replace(self, parts=(*self.parts[:at], smaller, *self.parts[at + 1 :]))


def text(*parts):
    return Piece(parts)


def optional(*parts):
    return Piece(parts, optional=True)


def listed(items):
    first, *rest = (Piece((item,), "list") for item in items)
    return Piece((first, ", ", listed(rest)), "list") if rest else first


def varying(expression, alias):
    """MySQL itself errs on constants in an outer join's derived table, INTERSECT and EXCEPT."""
    return text(f"IF({alias}.id, ", expression, ", NULL)")


class Generator:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.aliases = 0

    def sometimes(self, odds, make):
        return make() if self.chance.random() < odds else ""

    def several(self, make, most=3):
        return [make() for _ in range(self.chance.randint(1, most))]

    # Expressions. `leaf(sort)` gives what the clause can see of that sort, or None.

    def fill(self, form, leaf, depth, sort=""):
        parts = _HOLE.split(form)
        parts[1::2] = [self.expression(hole, leaf, depth - 1) for hole in parts[1::2]]
        return Piece(tuple(parts), sort)

    def expression(self, sort, leaf, depth):
        while sort in forms.UNIONS:
            sort = self.pick(forms.UNIONS[sort])
        if sort not in LITERALS or (
            sort in forms.FORMS and depth > 0 and self.chance.random() < 0.75
        ):
            choices = forms.FORMS[sort]
            simple = [form for form in choices if "<bool>" not in form and "numeric" not in form]
            return self.fill(self.pick(choices if depth > 0 else simple), leaf, depth, sort)
        seen = leaf(sort) if self.chance.random() < 0.72 else None
        return Piece((seen or self.pick(LITERALS[sort]),), sort)

    def columns_of(self, *aliases):
        def leaf(sort):
            if sort in COLUMNS:
                return f"{self.pick(aliases)}.{self.pick(list(COLUMNS[sort]))}"
            return None

        return leaf

    def among(self, values):
        """A leaf that is one of the given pairs of sort and text."""

        def leaf(sort):
            fitting = [value for its_sort, value in values if its_sort == sort]
            return self.pick(fitting) if fitting else None

        return leaf

    def condition(self, leaf):
        return self.expression("bool", leaf, self.pick([1, 1, 2]))

    def where(self, leaf, odds=0.5):
        return self.sometimes(odds, lambda: optional(" WHERE ", self.condition(leaf)))

    def items(self, leaf, depth=2):
        return listed(self.several(lambda: self.expression("shown", leaf, depth)))

    # Sources

    def table(self):
        self.aliases += 1
        return f"{self.pick(list(TABLES))} x{self.aliases}", f"x{self.aliases}"

    def join(self, size):
        source, alias = self.table()
        aliases = [alias]
        for _ in range(size - 1):
            table, alias = self.table()
            sort = self.pick(["int", "exact", "text", "date", "folded", "number"])
            left, right = (
                self.expression(sort, self.columns_of(*side), self.pick([0, 0, 1]))
                for side in (aliases, [alias])
            )
            aliases.append(alias)
            more = optional(
                f" {self.pick(['AND', 'OR'])} ", self.condition(self.columns_of(*aliases))
            )
            kind = self.pick(["JOIN", "LEFT JOIN", "RIGHT JOIN"])
            on = text(left, " = ", right, self.sometimes(0.4, lambda more=more: more))
            source = text(source, f" {kind} {table} ON ", on)
        return source, aliases

    # Queries

    def scalars(self):
        source, alias = self.table()
        leaf = self.columns_of(alias)
        items = self.items(leaf, self.pick([1, 2, 3]))
        return text(f"SELECT {alias}.id, ", items, f" FROM {source}", self.where(leaf, 0.3))

    def constants(self):
        return text("SELECT ", self.items(lambda _: None, 3))

    def joins(self):
        source, aliases = self.join(self.pick([2, 2, 3]))
        leaf = self.columns_of(*aliases)
        ids = ", ".join(f"{alias}.id" for alias in aliases)
        return text(f"SELECT {ids}, ", self.items(leaf, 1), " FROM ", source, self.where(leaf))

    def ordering(self):
        source, alias = self.table()
        leaf = self.columns_of(alias)
        sort = self.pick(["key", "key", "double", "datetime", "time", "folded", "padded", "enum"])
        # A bare number would be read as a position.
        key = self.expression(sort, leaf, 2) if sort in ("enum", "folded", "padded") else None
        key = key or text("COALESCE(", self.expression(sort, leaf, 2), ")")
        order = text(" ORDER BY ", key, self.pick(["", " DESC"]), f", {alias}.id")
        return text(f"SELECT {alias}.id FROM {source}", order, self.pick(["", " LIMIT 1, 4"]))

    def distinct(self):
        source, alias = self.table()
        keys = self.several(lambda: self.expression("key", self.columns_of(alias), 2), 2)
        return text("SELECT DISTINCT ", listed(keys), f" FROM {source}")

    def aggregate(self, leaf):
        sort, form = self.pick(forms.AGGREGATES)
        return sort, self.fill(form, leaf, 2)

    def grouping(self):
        source, aliases = self.join(self.pick([1, 1, 2]))
        leaf = self.columns_of(*aliases)
        values = self.several(lambda: self.aggregate(leaf))
        items = [value for _, value in values]
        items.append(self.expression(values[0][0], self.among(values), 1))
        if self.chance.random() < 0.3:
            items.append(self.fill(self.pick(forms.FLOAT_AGGREGATES), leaf, 1))
        having = self.sometimes(
            0.3, lambda: optional(" HAVING ", self.condition(self.among(values)))
        )
        rest = text(listed(items), " FROM ", source, self.where(leaf, 0.3))
        if self.chance.random() < 0.25:
            return text("SELECT ", rest, having)
        key = self.expression("key", leaf, 1)
        return text("SELECT ", key, " AS g, ", rest, " GROUP BY 1", having)

    def subqueries(self):
        (outer, alias), (inner, other) = self.table(), self.table()
        leaf, inside = self.columns_of(alias), self.columns_of(other)
        where = self.where(self.columns_of(alias, other), 0.7)
        sort = self.pick(["int", "exact", "text", "date", "folded"])
        value, column = self.expression(sort, leaf, 1), self.expression(sort, inside, 1)
        rows = text("(SELECT ", column, f" FROM {inner}", where, ")")
        test = self.pick(["IN", "NOT IN", "> ANY", "<= ALL", "<> ANY", "= ALL"])
        predicate = self.pick([text(value, f" {test} ", rows), text("NOT EXISTS ", rows)])
        scalar = text("(SELECT ", self.aggregate(inside)[1], f" FROM {inner}", where, ")")
        start = f"SELECT {alias}.id"
        return self.pick(
            [
                text(f"{start} FROM {outer} WHERE ", predicate),
                text(f"{start}, ", predicate, f" FROM {outer}"),
                text(f"{start}, ", scalar, f" FROM {outer}"),
            ]
        )

    def derived(self):
        source, alias = self.table()
        inside = self.columns_of(alias)
        sorts = self.several(lambda: self.pick(["int", "decimal", "double", "text", "date"]))
        columns = [
            text(", ", varying(self.expression(sort, inside, 1), alias), f" AS v{at}")
            for at, sort in enumerate(sorts)
        ]
        inner = text(f"SELECT {alias}.id", *columns, f" FROM {source}", self.where(inside, 0.3))
        leaf = self.among([(sort, f"q.v{at}") for at, sort in enumerate(sorts)])
        outer = text("SELECT t3.id, ", self.items(leaf, 1), " FROM t3 LEFT JOIN ")
        rest = text(" ON q.id = t3.id * 2", self.where(leaf, 0.3))
        return self.pick(
            [
                text(outer, "(", inner, ") q", rest),
                text("WITH q AS (", inner, ") ", outer, "q", rest),
            ]
        )

    def ordered_derived(self):
        """A derived table's order, or its window's, reaches a list or a LIMIT outside it."""
        (outer, parent), (source, alias) = self.table(), self.table()
        key = self.fill("COALESCE(<key>)", self.columns_of(alias), 2)
        order = text("ORDER BY ", key, self.pick(["", " DESC"]), f", {alias}.id")
        rows = f" FROM {source} WHERE {alias}.id <> {parent}.id "
        limit = self.pick([" LIMIT 3", " LIMIT 1, 4"])
        inner = self.pick(
            [
                text(f"SELECT {alias}.id", rows, order, limit),
                text(f"SELECT {alias}.id, ROW_NUMBER() OVER (", order, ") n", rows, limit),
                text(f"SELECT {alias}.id, RANK() OVER (", order, ") n", rows),
            ]
        )
        item, rest = self.pick(
            [("GROUP_CONCAT(q.id)", ""), ("JSON_ARRAYAGG(q.id)", ""), ("q.id", " LIMIT 2")]
        )
        lateral = text(f"LATERAL (SELECT {item} v FROM (", inner, f") q{rest}) p")
        return text(f"SELECT {parent}.id, p.v FROM {outer} LEFT JOIN ", lateral, " ON TRUE")

    def long_keys(self):
        """Long integers beside text, in the plans where MySQL compares them exactly."""
        source, alias = self.table()
        form = self.pick(["<digits>", "CONCAT(<digits>)", "TRIM(<digits>)"])
        if self.chance.random() < 0.5:
            constant = self.fill(f"<comparison> {form}", lambda _: None, 1)
            return text(f"SELECT {alias}.id FROM {source} WHERE {alias}.lg ", constant)
        found = self.fill(form, self.columns_of(alias), 1)
        keyed = "STRAIGHT_JOIN keyed k FORCE INDEX (PRIMARY)"
        return text(f"SELECT {alias}.id, k.id FROM {source} {keyed} ON k.id = ", found)

    def set_operation(self):
        sort = self.pick(["int", "exact", "text", "moment", "number"])

        def side():
            source, alias = self.table()
            leaf = self.columns_of(alias)
            value = varying(self.expression(sort, leaf, 1), alias)
            return text("SELECT ", value, f" FROM {source}", self.where(leaf))

        operator = self.pick(["UNION", "UNION ALL", "INTERSECT", "EXCEPT", "EXCEPT ALL"])
        return text(side(), f" {operator} ", side())

    def windows(self):
        source, alias = self.table()
        leaf = self.columns_of(alias)

        def key():
            return self.fill("COALESCE(<key>)", leaf, 1)

        partition = self.sometimes(0.6, lambda: optional("PARTITION BY ", key()))
        order = text(" ORDER BY ", key(), self.pick(["", " DESC"]))
        if self.chance.random() < 0.35:
            function = self.fill(self.pick(forms.RANKS), leaf, 1)
        else:
            function = self.fill(self.pick(forms.WINDOW_FUNCTIONS), leaf, 2)
            order = text(order, f", {alias}.id ", self.pick(forms.FRAMES))
        return text(
            f"SELECT {alias}.id, ", function, " OVER (", partition, order, f") FROM {source}"
        )

    def query(self):
        weights = {
            self.scalars: 7,
            self.constants: 1,
            self.joins: 2,
            self.grouping: 3,
            self.subqueries: 2,
            self.windows: 1,
            self.derived: 1,
            self.ordered_derived: 1,
            self.long_keys: 0.3,
            self.ordering: 1,
            self.distinct: 1,
            self.set_operation: 1,
        }
        [shape] = self.chance.choices(list(weights), list(weights.values()))
        return shape()
