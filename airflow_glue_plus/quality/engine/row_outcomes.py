"""Which rules each row passes, in the columns that Glue's EvaluateDataQuality transform adds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pyarrow as pa

from airflow_glue_plus.dqdl.tree import AnyRule, Rule
from airflow_glue_plus.quality.engine.database import literal
from airflow_glue_plus.quality.engine.evaluator import plan, planning
from airflow_glue_plus.quality.engine.plan import Plan
from airflow_glue_plus.quality.findings import Sql
from airflow_glue_plus.quality.metrics import has_row_results
from airflow_glue_plus.quality.options import PRIMARY, Composites
from airflow_glue_plus.quality.report import Report
from airflow_glue_plus.quality.rule_sources import Rules

# A rule's state for a row, and the column that lists the rules in each state.
_PASSED, _FAILED, _SKIPPED = range(3)
_LISTS = {_PASSED: "DataQualityRulesPass", _FAILED: "DataQualityRulesFail", _SKIPPED: "DataQualityRulesSkip"}
# DuckDB may return rows in any order, so they are numbered.
_POSITION = "glue_plus_position"


def evaluate_rows(
    ruleset: Rules,
    tables: Mapping[str, Any],
    *,
    composites: Composites = "column",
    filtered: Literal["passed", "skipped"] = "passed",
    history: Mapping[str, Sequence[float]] | None = None,
) -> tuple[Report, pa.Table]:
    """Return the report, and the table under test with each row's outcomes.

    ``filtered`` says how a rule is listed for the rows that its ``where`` leaves out.
    """
    table = pa.table(tables[PRIMARY])
    with planning({**tables, PRIMARY: table}, history=history) as planner:
        planned = plan(ruleset, planner, composites)
        report = planned.report()
        outcomes = _outcomes(planned, table, skip_filtered=filtered == "skipped")
    for name, column in zip(outcomes.schema.names, outcomes.columns, strict=True):
        table = table.append_column(name, column)
    return report, table


def _outcomes(planned: Plan, table: pa.Table, *, skip_filtered: bool) -> pa.Table:
    """Return the columns to add to the table, with their rows in its order."""
    database = planned.planner.database
    states = [_state(planned, rule, skip_filtered) for rule in planned.ruleset.rules]
    needed = frozenset().union(*(state.columns for state in states))
    numbered = table.select([name for name in table.schema.names if name in needed])
    numbered = numbered.append_column(_POSITION, pa.array(range(table.num_rows), pa.int64()))
    state_columns = ", ".join([_POSITION, *(f"{state} AS s{index}" for index, state in enumerate(states))])
    texts = [literal(str(replace(rule, labels=()))) for rule in planned.ruleset.rules]
    lists = ", ".join(f"{_rules_in_state(state, texts)} AS {name}" for state, name in _LISTS.items())
    return database.arrow(
        f"SELECT {lists}, if(len({_LISTS[_FAILED]}) = 0, 'Passed', 'Failed') AS DataQualityEvaluationResult "
        f'FROM (SELECT {state_columns} FROM {database.add(numbered)} AS "primary") ORDER BY {_POSITION}'
    )


def _rules_in_state(state: int, texts: Sequence[str]) -> str:
    """Return SQL that lists the texts of the rules in a state. The columns ``s0``, ``s1``... have each rule's."""
    candidates = ", ".join(f"if(s{index} = {state}, {text}, NULL)" for index, text in enumerate(texts))
    return f"list_filter([{candidates}]::VARCHAR[], lambda x: x IS NOT NULL)"


def _state(planned: Plan, rule: AnyRule, skip_filtered: bool) -> Sql:
    """Return SQL for a rule's state in each row."""
    if not has_row_results(rule):
        return Sql(str(_SKIPPED))
    test = planned.row_test(rule)
    state = Sql.of(f"if({test}, {_PASSED}, {_FAILED})", test)
    selected = planned.checks[rule].selected if isinstance(rule, Rule) else None
    if skip_filtered and selected:
        return Sql.of(f"if({selected}, {state}, {_SKIPPED})", state, selected)
    return state
