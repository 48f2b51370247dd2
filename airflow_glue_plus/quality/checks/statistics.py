"""Rules on one aggregate of the rows."""

from __future__ import annotations

import math

from airflow_glue_plus.dqdl.tree import Rule
from airflow_glue_plus.quality.findings import NO_ROW_SELECTED, NO_ROWS, Check, Finding
from airflow_glue_plus.quality.planner import Planner
from airflow_glue_plus.quality.report import Outcome

FUNCTIONS = {
    "Mean": "avg",
    "Sum": "sum",
    "StandardDeviation": "stddev_pop",
    "Variance": "var_pop",
    "ColumnCorrelation": "corr",
}


def row_count(rule: Rule, planner: Planner) -> Check:
    answer = planner.aggregate(planner.selected(rule))
    return Check(lambda: planner.bounds.judge(rule, float(answer()[0])))


def statistic(rule: Rule, planner: Planner) -> Check:
    columns = [planner.column(name).needing("number") for name in rule.parameters]
    answer = planner.aggregate(planner.selected(rule), (FUNCTIONS[rule.type], *columns))

    def finish() -> Finding:
        rows, value = answer()
        if not rows:
            return NO_ROW_SELECTED if rule.predicate else NO_ROWS
        if value is None:
            passes = rule.predicate is not None and rule.type == "Mean"
            return Finding(Outcome.PASS if passes else Outcome.FAIL, "There are only NULLs to compute it from.")
        why = "It is undefined: a value is NaN, or a column never varies." if math.isnan(value) else ""
        return planner.bounds.judge(rule, value, why=why)

    return Check(finish)
