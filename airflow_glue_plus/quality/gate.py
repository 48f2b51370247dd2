"""The description of a quality gate: the one place where its options are declared, checked and documented.

The engines in ``gates`` evaluate a description, and ``GlueQualityGateOperator`` runs it as a task. To add an option,
declare it here and name it in that operator's signature.
"""

# No ``from __future__ import annotations``: a description reads its checks from the annotations.
import re
import warnings
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from datetime import date, timedelta
from typing import Annotated, Any, ClassVar, NoReturn, Self

from airflow_glue_plus.conditions import GateConditions
from airflow_glue_plus.dqdl import Ruleset
from airflow_glue_plus.errors import GluePlusWarning, InputError, UnsupportedError
from airflow_glue_plus.options.descriptions import EMPTY, Description, flag, is_blank, is_pending, minutes, whole
from airflow_glue_plus.quality import options as accept
from airflow_glue_plus.quality.options import Composites, Engine, Notifiers, OnFailure, choice, unless_blank
from airflow_glue_plus.quality.rule_sources import (
    Rules,
    aliases,
    has_no_rules,
    is_dynamic,
    is_file,
    is_template,
    to_ruleset,
    with_severity,
)

RULE_OPTIONS = ("rules", "warn_rules", "critical_rules")
TEMPLATED_OPTIONS = (
    "table",
    "min_score",
    *RULE_OPTIONS,
    "ruleset_name",
    "role",
    "partition_filter",
    "catalog_id",
    "results_prefix",
    "references",
    "baseline_from",
    "number_of_workers",
    "location",
    "partition",
    "branch",
    "failed_rows",
)
"""The options that Airflow renders. In any other, a template is refused."""
DEFAULT_FAILED_ROWS = 100_000
MOST_FAILED_ROWS = 1_000_000
_LONGEST_NAME = 255

OptionalText = Annotated[str | None, unless_blank()]


@dataclass(frozen=True, kw_only=True)
class GatePolicy(Description):
    """What a gate does once it has a verdict. ``QualityGate`` describes these options."""

    kind: ClassVar[str] = "gate"

    on_failure: Annotated[OnFailure, choice(OnFailure)] = "fail"
    quarantine_task: str | None = None
    notify_on_pass: Annotated[Notifiers, accept.notifiers] = ()
    notify_on_fail: Annotated[Notifiers, accept.notifiers] = ()

    @classmethod
    def option_names(cls) -> list[str]:
        """Return the options that a gate's operator takes too, which are all but ``name``."""
        return [option.name for option in fields(cls) if option.name != "name"]

    def check(self) -> None:
        for option in self.option_names():
            value = getattr(self, option)
            # A notifier that has a ``resolve`` method, as a mock does, would pass for another task's output.
            if option not in TEMPLATED_OPTIONS and is_pending(value) and not callable(value):
                self.refuse(option, "cannot be a template or another task's output")
        if (self.on_failure == "branch") != bool(self.quarantine_task):
            raise InputError("on_failure='branch' and quarantine_task= go together: give both or neither.")

    def refuse(self, field: str, problem: str) -> NoReturn:
        """Raise an error that starts with the option. The user of an operator has never seen the gate's name."""
        raise InputError(f"{field} {accept.as_sentence(problem)}") from None


@dataclass(frozen=True, kw_only=True)
class QualityGate(GatePolicy, GateConditions):
    """Rules for a catalog table, and what happens when they fail. As a workflow node, it succeeds or fails.

    :class:`~airflow_glue_plus.GlueQualityGateOperator` takes the same options, apart from ``name``. An optional one
    whose template renders to nothing is not set.

    :param table: ``database.table``. (templated)
    :param rules: DQDL text, the path of a ``.dqdl`` file, built rules, or a list of single rules. (templated)
    :param ruleset_name: Alone, a ruleset stored in Glue. With ``rules``, the name to store them under. (templated)
    :param warn_rules: Rules that never stop the data, in any form that ``rules`` takes. (templated)
    :param critical_rules: Rules that stop the data whatever the score. (templated)
    :param check_rules: With False, the text goes to Glue without being parsed.
    :param engine: ``"glue"`` runs Glue Data Quality; ``"worker"`` evaluates in the task, with DuckDB.
    :param role: The IAM role that Glue assumes. Default: the setting ``[glue_plus] role``. (templated)
    :param references: The tables that rules refer to: ``{"alias": "database.table"}``. (templated)
    :param partition_filter: A SQL condition on the partition keys. (templated)
    :param location: Judge the files in this S3 folder, by the table's schema and format, in place of its own.
        (templated)
    :param partition: The partition that is judged, such as ``{"day": "{{ ds }}"}``. The asset event carries it.
        (templated)
    :param branch: Judge this branch of an Iceberg table, in place of main. (templated)
    :param publish: On a pass, make the files at ``location`` that partition or the table, or move main to ``branch``.
    :param failed_rows: An S3 folder for a Parquet file of the rows that broke a rule. (templated)
    :param max_failed_rows: The most rows in that file.
    :param catalog_id: The account of the catalog, if not the caller's. (templated)
    :param composites: ``"row"`` joins the parts of a composite for each row; ``"column"`` joins their verdicts.
    :param min_score: The share of rules, warn-only ones apart, that must pass. By default, all. (templated)
    :param baseline_from: Accepts a change of level: from this logical date on, ``last()`` sees no earlier one.
        (templated)
    :param on_failure: ``"fail"`` without retries, ``"skip"`` what follows, ``"warn"`` and go on, or ``"branch"``.
    :param quarantine_task: For ``"branch"``: the task, directly after the gate, that runs instead of the others.
    :param notify_on_pass: Notifiers, or functions of the context. Their templates can use ``quality_report``.
    :param notify_on_fail: The same, for data that did not pass or could not be evaluated.
    :param results_prefix: An S3 prefix under which each result is also stored. (templated)
    :param number_of_workers: The size of Glue's run. (templated)
    :param run_timeout: The time limit of Glue's run, as a timedelta or minutes.
    :param adopt: Replace a ruleset of this ``ruleset_name`` that no gate wrote.
    :param max_table_size: The most stored bytes that the worker engine reads of one table, such as ``"5GB"``.
    :param memory_limit: The worker engine's memory, such as ``"1GB"``. What does not fit goes to disk.
    :param name: The name of the workflow node. The default is ``check_<database>_<table>``.
    """

    table: Annotated[str, accept.table_name] = field(kw_only=False)
    rules: Rules | None = None
    ruleset_name: OptionalText = None
    warn_rules: Rules | None = None
    critical_rules: Rules | None = None
    check_rules: bool = True
    engine: Annotated[Engine, choice(Engine)] = "glue"
    role: OptionalText = None
    references: Annotated[Mapping[str, str], accept.tables_by_alias] = EMPTY
    partition_filter: OptionalText = None
    location: Annotated[str | None, accept.staging_folder] = None
    partition: Annotated[Mapping[str, Any], accept.partition_values] = EMPTY
    branch: Annotated[str | None, accept.branch_name] = None
    publish: Annotated[bool, flag] = False
    failed_rows: Annotated[str | None, unless_blank(accept.s3_prefix)] = None
    max_failed_rows: Annotated[int, whole(1, MOST_FAILED_ROWS)] = DEFAULT_FAILED_ROWS
    catalog_id: OptionalText = None
    composites: Annotated[Composites, choice(Composites)] = "column"
    min_score: Annotated[float | str | None, unless_blank(accept.share)] = None
    baseline_from: Annotated[date | str | None, unless_blank(accept.logical_date)] = None
    results_prefix: Annotated[str | None, unless_blank(accept.s3_prefix)] = None
    number_of_workers: Annotated[int | str | None, unless_blank(whole(1))] = None
    run_timeout: Annotated[timedelta | int | None, minutes] = None
    adopt: bool = False
    max_table_size: Annotated[int | str | None, accept.byte_size] = None
    memory_limit: Annotated[int | str | None, accept.memory_size] = None
    name: str = ""

    def __new__(cls, table: Any = MISSING, **options: Any) -> Self:
        # A description takes its first argument for its name, and a gate's first argument is its table.
        if table is MISSING:
            return super().__new__(cls, **options)
        return super().__new__(cls, options.get("name") or table, table=table, **options)

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", _default_name(self.table))
        super().__post_init__()

    def check(self) -> None:
        super().check()
        self._check_rules()
        self._check_data()

    def operator_arguments(self) -> dict[str, Any]:
        """Return the arguments of the operator that runs this gate."""
        return {option: getattr(self, option) for option in self.option_names()}

    @property
    def stored_ruleset_name(self) -> str | None:
        """The ruleset in Glue that the gate starts from, if it has no ``rules`` of its own."""
        return self.ruleset_name if self.rules is None else None

    @property
    def is_audit(self) -> bool:
        """Whether it judges data that the table's readers do not see yet."""
        return self.location is not None or self.branch is not None

    @property
    def chosen_rows(self) -> str | None:
        """The SQL condition that ``partition_filter`` or ``partition`` gives, or None for the whole table."""
        return self.partition_filter or partition_condition(self.partition) or None

    @property
    def has_templated_rules(self) -> bool:
        """Whether another run may have other rules."""
        return is_template([getattr(self, option) for option in (*RULE_OPTIONS, "ruleset_name")])

    def ruleset(self, stored: Ruleset | None = None) -> Ruleset:
        """Return all the gate's rules, with their severities. ``stored`` is the ruleset of ``ruleset_name``."""
        ruleset = stored or Ruleset()
        if self.rules is not None:
            ruleset = to_ruleset(self.rules)
        for severity, marked in (("warn", self.warn_rules), ("critical", self.critical_rules)):
            if marked is not None and not has_no_rules(marked):
                ruleset = with_severity(ruleset, to_ruleset(marked, name=f"{severity}_rules"), severity)
        if not ruleset.rules:
            raise InputError(f"The gate on {self.table} has no rules, and analyzers alone decide nothing.")
        return ruleset

    def reference_tables(self, ruleset: Ruleset) -> dict[str, str]:
        """Return ``references``, and the tables that rules name directly as ``database.table``, by alias."""
        tables = dict(self.references)
        for alias in aliases(ruleset):
            if alias.lower() in map(str.lower, tables):
                continue
            if "." not in alias:
                raise InputError(
                    f"A rule on {self.table} refers to the table {alias!r}. "
                    f"Say which that is, with references={{{alias!r}: 'database.table'}}."
                )
            tables[alias] = alias
        return tables

    def _check_data(self) -> None:
        """Check the options that say which data is judged, and what becomes of it."""
        if self.location is not None and self.branch is not None:
            raise InputError("Give location= for staged files, or branch= for an Iceberg table, but not both.")
        if self.publish and not self.is_audit:
            raise InputError("publish=True needs something to publish: staged files at location=, or a branch=.")
        if self.partition_filter is not None and (self.location is not None or self.partition != EMPTY):
            raise InputError("partition_filter does not go with location= or partition=. Give partition= alone.")
        if self.branch is not None and self.engine == "glue":
            raise UnsupportedError(
                "AWS documents no way for Glue Data Quality to evaluate a branch of a catalog table, so it would "
                "judge main. With branch=, use engine='worker'."
            )
        if self.location is None and not is_pending(self.partition):
            for key, value in self.partition.items():
                # Glue's Spark and our own filters quote these in different ways.
                if not key.isidentifier() or (not is_pending(value) and re.search(r"['\\]", value)):
                    self.refuse("partition", f"cannot make a filter of {key}={value}. Write a partition_filter")

    def _check_rules(self) -> None:
        sources = [source for source in (self.rules, self.warn_rules, self.critical_rules) if source is not None]
        if not sources and not self.ruleset_name:
            raise InputError(f"The gate on {self.table} needs rules=, or the ruleset_name= of a stored ruleset.")
        for source in sources:
            if is_file(source) and "://" in str(source):
                raise InputError(f"Rules are read from a file beside the DAG, not from S3 or a URL such as {source}.")
        if not self.check_rules:
            if self.engine != "glue" or self.warn_rules is not None or self.critical_rules is not None:
                raise InputError("check_rules=False needs engine='glue', and excludes warn_rules and critical_rules.")
            return
        # A file is read by the operator, which knows the DAG's folder.
        known = [source for source in sources if not is_template(source) and not is_file(source)]
        if len(known) == len(sources) and not self.stored_ruleset_name:
            self._check_ruleset(self.ruleset())
            return
        for source in known:
            if not has_no_rules(source):
                to_ruleset(source)

    def _check_ruleset(self, ruleset: Ruleset) -> None:
        """Check what shows only when all the rules are known."""
        if not is_pending(self.references):
            self.reference_tables(ruleset)
        if self.engine == "glue" and is_dynamic(ruleset):
            problem = f"The gate on {self.table} uses last(), which AWS does not support on catalog tables."
            warnings.warn(f"{problem} Use engine='worker'.", GluePlusWarning, stacklevel=2)


def partition_condition(partition: Mapping[str, object]) -> str:
    """Return ``day = '2026-01-05' and country = 'DE'`` for a partition's values."""
    return " and ".join(f"{key} = '{value}'" for key, value in partition.items())


def to_score(min_score: object) -> float | None:
    """Return a ``min_score`` as a number. None, for one that is not set, means that every rule must pass."""
    if is_blank(min_score):
        return None
    return accept.checked("min_score", min_score, accept.share)


def _default_name(table: object) -> str:
    if is_pending(table):
        return "check_table"
    return re.sub(r"\W", "_", f"check_{table}")[:_LONGEST_NAME]
