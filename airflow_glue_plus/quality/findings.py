"""What evaluating one rule gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from airflow_glue_plus.quality.report import Outcome

DIVISION_BY_ZERO = "a number is divided by zero"


class RuleFault(Exception):
    """Ends one rule's evaluation, and no other's."""

    outcome = Outcome.FAIL


class Unevaluable(RuleFault):
    """The rule may be sound, but this engine cannot say whether it holds."""

    outcome = Outcome.ERROR


class UnreadableData(Unevaluable):
    """A table's files are not what the table says they are. No rule that reads that table has a verdict."""


@dataclass(frozen=True)
class Finding:
    """An outcome and its evidence. ``metric`` names the one of ``metrics`` that had to meet ``bound``."""

    outcome: Outcome
    message: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    metric: str | None = None
    bound: str | None = None


@dataclass(frozen=True)
class Sql:
    """A DuckDB expression, and the columns that it reads of the table under test."""

    text: str
    columns: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return self.text

    def into(self, text: str, *others: Sql) -> Sql:
        """A larger expression that is made of this one and ``others``."""
        return Sql(text, self.columns.union(*(other.columns for other in others)))


@dataclass(frozen=True)
class Check:
    """A planned rule. ``finish`` is called once all are planned, so that they can share a scan.

    ``row`` is true for the rows that meet the rule, and ``selected`` for those that its ``where`` selects.
    """

    finish: Callable[[], Finding]
    row: Sql | None = None
    selected: Sql | None = None


NO_ROW_SELECTED = Finding(Outcome.PASS, "No row meets the where clause.")
NO_ROWS = Finding(Outcome.FAIL, "The table has no rows.")
