"""AWS's names for metrics, and the names under which their history is kept."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from airflow_glue_plus.dqdl.rule_types import RULE_TYPES
from airflow_glue_plus.dqdl.tree import AnyRule, Rule
from airflow_glue_plus.dqdl.values import Kind, RuleCondition

# Types whose metric depends on parameters that its name leaves out.
_NAMED_IN_PART = ("CustomSql", "ReferentialIntegrity", "DatasetMatch", "AggregateMatch", "ColumnNamesMatchPattern")
# Metrics that depend on the rule's condition.
_COMPLIANCE = "Compliance"
# Longer text in the name of a series is cut, and told apart by a hash.
_LONGEST_PART = 80
AGGREGATE = re.compile(r"\s*(?P<function>\w+)\s*\((?P<column>.*)\)\s*", re.DOTALL)
"""A parameter of AggregateMatch, such as ``sum(orders.amount)``."""
_SEVERAL_COLUMNS = re.compile(r"(.*?)\.\{(.*)\}\s*", re.DOTALL)
_QUOTED_COLUMN = re.compile(r"(.*?)\.(`.*`)", re.DOTALL)


class ColumnReference(NamedTuple):
    """Columns of a reference table. The alias is empty if the text names none."""

    alias: str
    columns: list[str]


_TYPES_WITH_ROW_RESULTS = {
    "Completeness",
    "IsComplete",
    "Uniqueness",
    "IsUnique",
    "IsPrimaryKey",
    "UniqueValueRatio",
    "ColumnLength",
    "ColumnValues",
}


def metric_name(rule: Rule) -> str:
    """Return the name of the metric that a rule is judged by, such as ``Column.email.Completeness``."""
    template = RULE_TYPES[rule.type].metric
    parameters = rule.parameters
    if rule.type == "CustomSql" and is_row_query(rule):
        return f"{template}.{_COMPLIANCE}"
    if "{all}" in template and len(parameters) > 1:
        template = template.replace("Column.", "Multicolumn.", 1)
    return template.format(
        *parameters,
        all=",".join(parameters),
        reference=split_reference(parameters[-1]).alias if parameters else "",
        aggregated=",".join(_aggregated_columns(parameters)),
    )


def _aggregated_columns(parameters: Sequence[str]) -> list[str]:
    """Return each column once, without its alias: ``sum(a)`` and ``sum(ref.a)`` give just ``a``."""
    columns = []
    for parameter in parameters:
        if match := AGGREGATE.fullmatch(parameter):
            columns.append(match["column"].strip().rpartition(".")[2])
    return list(dict.fromkeys(columns))


def has_row_results(rule: AnyRule) -> bool:
    """Tell whether a rule, or each part of a composite, says of every row whether it passes."""
    for leaf in rule.leaves():
        is_by_row = is_row_query(leaf) if leaf.type == "CustomSql" else leaf.type in _TYPES_WITH_ROW_RESULTS
        if not is_by_row:
            return False
    return True


def is_row_query(rule: Rule) -> bool:
    """Whether a CustomSql rule's query returns the good rows, and not one number."""
    return rule.condition is None


def split_reference(text: str) -> ColumnReference:
    """Take ``alias.column`` or ``alias.{first,second}`` apart. A column in backticks may have dots."""
    match = _SEVERAL_COLUMNS.fullmatch(text) or _QUOTED_COLUMN.fullmatch(text)
    if match:
        return ColumnReference(match[1], [name.strip() for name in match[2].split(",")])
    alias, _, column = text.rpartition(".")
    return ColumnReference(alias, [column])


def series(rule: Rule, metric: str) -> str:
    """Return the name under which a rule's metric is kept, which no rule with another meaning shares.

    For ``RowCount > 0 where "paid"``, it is ``Dataset.*.RowCount where paid``.
    """
    name = metric
    if rule.type in _NAMED_IN_PART or (RULE_TYPES[rule.type].group == "Files" and rule.parameters):
        name += f" of {_short(' '.join(rule.parameters))}"
    if metric.endswith(_COMPLIANCE) and rule.condition:
        name += f" {_short(str(rule.condition))}"
    for option, setting in rule.tags:
        name += f" with {option} = {_short(str(setting))}"
    if rule.predicate:
        name += f" where {_short(rule.predicate)}"
    return name


def as_series(rule: AnyRule, metrics: Mapping[str, float]) -> dict[str, float]:
    """Return the metrics of a rule's result by the names of their series.

    A composite's metric is left out unless it is clear which series it belongs to.
    """
    leaves = list(rule.leaves())
    by_series = {}
    for metric, value in metrics.items():
        owners = leaves
        if len(leaves) > 1:
            owners = [leaf for leaf in leaves if metric_name(leaf) == metric]
        names = {series(owner, metric) for owner in owners}
        if len(names) == 1:
            by_series[names.pop()] = value
    return by_series


def bound_of(rule: Rule) -> RuleCondition | None:
    """Return the condition on a rule's main metric, or None if that must be 1.

    The condition of a rule such as ``Mean`` is on its metric. That of a rule such as ``ColumnLength`` is on each
    value, and its metric is the share of values that meet it, which the threshold bounds.
    """
    is_on_metric = RULE_TYPES[rule.type].conditions == (Kind.NUMBER,) and rule.type != "ColumnLength"
    if is_on_metric and rule.condition:
        return rule.condition
    return rule.threshold


def _short(text: str) -> str:
    if len(text) <= _LONGEST_PART:
        return text
    return f"{text[:68]}...{hashlib.sha256(text.encode()).hexdigest()[:8]}"
