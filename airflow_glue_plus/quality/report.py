"""What an evaluation found. Both engines give this report."""

from __future__ import annotations

from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from typing import ClassVar, NamedTuple

from pydantic import Field, computed_field

from airflow_glue_plus.dqdl import DqdlError, parse_rule
from airflow_glue_plus.quality.metrics import has_row_results
from airflow_glue_plus.quality.stored import Stored, Value

XCOM_KEY = "quality_report"
# From here on, a double cannot tell one whole number from the next.
EXACT_DOUBLES = 2**53
# A longer bound would push the rules off the screen, and the rule has it too.
_LONGEST_BOUND = 30


class Outcome(StrEnum):
    """A rule held, did not hold, or could not be evaluated."""

    PASS = "PASS"
    FAIL = "FAIL"
    ERROR = "ERROR"


class Severity(StrEnum):
    """What a rule's failure does to a gate: nothing, lower the score, or stop it."""

    WARN = "warn"
    NORMAL = "normal"
    CRITICAL = "critical"


class Status(StrEnum):
    """A gate's verdict. WARN lets the data through although some rule failed; ERROR means that there is no verdict."""

    PASS = "PASS"
    WARN = "WARN"
    FAIL = "FAIL"
    ERROR = "ERROR"


class RuleResult(Value):
    """One top-level rule. ``value`` is the one of its ``metrics``, called ``metric``, that had to meet ``bound``."""

    rule: str
    outcome: Outcome
    message: str = ""
    metrics: dict[str, float] = Field(default_factory=dict)
    metric: str | None = None
    value: float | None = None
    bound: str | None = None
    description: str = ""
    severity: Severity = Severity.NORMAL
    labels: dict[str, str] = Field(default_factory=dict)

    @property
    def has_row_results(self) -> bool:
        """Whether the rule says which rows broke it. One that only Glue can parse is taken to."""
        try:
            return has_row_results(parse_rule(self.rule))
        except DqdlError:
            return True


class Origin(Value):
    """The task instance that made a report."""

    dag_id: str
    task_id: str
    run_id: str
    map_index: int = -1
    try_number: int = 1


class FailedRows(Value):
    """How many rows broke a rule that has row results, and where they are kept."""

    rows: int | None = 0
    """None if Glue cut them at the limit, and did not say how many there were."""
    kept: int = 0
    location: str | None = None
    """The Parquet file, if any row was kept."""
    by_rule: dict[str, int] = Field(default_factory=dict)
    """For each rule that a row broke, how many did. Glue does not tell, once it has cut the rows."""

    def __str__(self) -> str:
        if self.rows == 0:
            return "No row broke a rule that has row results."
        count = f"At least {self.kept:,}" if self.rows is None else f"{self.rows:,}"
        if self.location is None:
            return f"Failed rows: {count}."
        if self.kept == self.rows:
            return f"Failed rows: {count}, kept in {self.location}"
        return f"Failed rows: {count}, of which {self.kept:,} are kept in {self.location}"


class Report(Stored):
    """The results of a ruleset, in rule order.

    ``metrics`` has those of all rules and analyzers. There, a name is followed by the rule's ``where``, or whatever
    else tells two metrics of one name apart. Version 1 has the fields up to ``origin``.
    """

    noun: ClassVar[str] = "quality report"

    version: int = 2
    results: tuple[RuleResult, ...] = ()
    metrics: dict[str, float] = Field(default_factory=dict)
    status: Status = Status.ERROR
    reason: str = ""
    min_score: float | None = None
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float | None = None
    table: str | None = None
    partition_filter: str | None = None
    engine: str = "worker"
    ruleset_name: str | None = None
    glue_run_id: str | None = None
    result_id: str | None = None
    console_url: str | None = None
    origin: Origin | None = None
    partition: dict[str, str] = Field(default_factory=dict)
    location: str | None = None
    """The folder of the staged files that were judged."""
    branch: str | None = None
    snapshot_id: str | None = None
    """The branch's snapshot that was judged. It is text, as a JavaScript number would lose digits."""
    published: bool = False
    replaced: str | None = None
    """The folder or the snapshot that the table had before, if it was published."""
    failed_rows: FailedRows | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float:
        """Passed rules over all rules, as Glue counts it."""
        if not self.results:
            return 0.0
        return (len(self.results) - len(self.failed)) / len(self.results)

    @property
    def passed(self) -> bool:
        """Whether the data may go on."""
        return self.status in (Status.PASS, Status.WARN)

    @property
    def failed(self) -> tuple[RuleResult, ...]:
        """The rules that did not pass."""
        return tuple(result for result in self.results if result.outcome is not Outcome.PASS)

    def __str__(self) -> str:
        title = f"{self.table}: " if self.table else ""
        headline = f"{title}{self.status}, score {self.score:.1%}. {self.reason}"
        if not self.results:
            return headline
        return "\n".join([headline, *_result_lines(self.results), *self.whereabouts()])

    def without_verdict(self, reason: str) -> Report:
        """Return the same results as an ERROR, for a cause that lies outside the rules."""
        return self.model_copy(update={"status": Status.ERROR, "reason": reason})

    def whereabouts(self) -> list[str]:
        """Say, a line each, what became of audited data and of the rows that failed."""
        lines = []
        staged = self.location or (self.branch and f"the branch {self.branch!r} at snapshot {self.snapshot_id}")
        if staged:
            lines.append(f"Published: {staged}" if self.published else f"Not published: {staged}")
        if self.failed_rows:
            lines.append(str(self.failed_rows))
            others = [one_line(result.rule) for result in self.failed if not result.has_row_results]
            lines += [f"  This rule has no row results: {rule}" for rule in others]
        return lines


class _ResultLine(NamedTuple):
    outcome: str
    value: str
    bound: str
    rule: str


def _result_lines(results: tuple[RuleResult, ...]) -> list[str]:
    """Lay out results as a table, with a rule's message on a line below it."""
    lines = [_ResultLine("Outcome", "Value", "Bound", "Rule")]
    for result in results:
        passed = result.outcome is Outcome.PASS
        outcome = str(result.outcome)
        if not passed and result.severity is not Severity.NORMAL:
            outcome += f" ({result.severity})"
        bound = result.bound or ""
        if len(bound) > _LONGEST_BOUND:
            bound = "see rule"
        lines.append(_ResultLine(outcome, show(result.value), bound, one_line(result.rule)))
        if result.message and (not passed or result.value is None):
            lines.append(_ResultLine("", "", "", f"  {one_line(result.message)}"))
    outcome_width = max(len(line.outcome) for line in lines)
    value_width = max(len(line.value) for line in lines)
    bound_width = max(len(line.bound) for line in lines)
    return [
        f"{line.outcome:<{outcome_width}}  {line.value:>{value_width}}  {line.bound:<{bound_width}}  {line.rule}"
        for line in lines
    ]


def show(value: float | Decimal | None) -> str:
    """Write a metric for people: ``1,000``, ``12,345.68`` or ``0.333333``."""
    if value is None:
        return ""
    if is_too_long_for_float(value):
        return f"{value:,}"
    number = float(value)
    if number.is_integer() and abs(number) < 1e15:
        return f"{number:,.0f}"
    short = f"{number:,.2f}" if 1e4 <= abs(number) < 1e15 else f"{number:.6g}"
    # Rounding must not make a whole number of it: a share of 0.9999999 that reads as 1 would look like a pass.
    if float(short.replace(",", "")).is_integer():
        return repr(number)
    return short


def is_too_long_for_float(value: float | Decimal) -> bool:
    """Tell whether a value is an exact number that would lose digits as a float."""
    return isinstance(value, int | Decimal) and abs(value) >= EXACT_DOUBLES


def one_line(text: str, limit: int = 300) -> str:
    """Return text for a log line: with no control characters, and cut to ``limit`` characters."""
    single_spaced = " ".join(text.split())
    flat = "".join(char if char.isprintable() else " " for char in single_spaced)
    return flat if len(flat) <= limit else f"{flat[: limit - 3]}..."
