"""From the outcomes of rules to a gate's verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from airflow_glue_plus.quality.broken_rules import is_broken
from airflow_glue_plus.quality.emptiness import admits_no_rows, is_empty
from airflow_glue_plus.quality.report import Outcome, Report, RuleResult, Severity, Status, one_line, show

# How many failed rules a complaint lists.
_MOST_NAMED = 10


class _Ruling(NamedTuple):
    status: Status
    reason: str


def judge(report: Report, min_score: float | None = None) -> Report:
    """Return the report with its verdict. Without ``min_score``, every rule that is not warn-only must pass.

    No score and no severity excuses a broken rule, which makes an ERROR, or a table without rows, which makes a FAIL.
    """
    return judge_together([report], min_score)


def judge_together(reports: Sequence[Report], min_score: float | None = None) -> Report:
    """Return one report with the results of all and one score, such as for the evaluations in one job run."""
    results = tuple(result for report in reports for result in report.results)
    metrics = {name: value for report in reports for name, value in report.metrics.items()}
    merged = reports[0].model_copy(update={"results": results, "metrics": metrics})
    ruling = _if_broken(reports) or _if_empty(reports) or _by_outcomes(merged, min_score)
    return merged.model_copy(update={"status": ruling.status, "reason": ruling.reason, "min_score": min_score})


def complaint(report: Report) -> str:
    """Say why a gate is closed, with the rules that did not pass: broken ones first, and warn-only ones last."""
    failed = [result for result in report.results if result.outcome is not Outcome.PASS or is_broken(result)]
    failed.sort(key=lambda result: (not is_broken(result), result.severity is Severity.WARN))
    lines = [f"{report.table or 'The data'} did not pass the quality gate. {report.reason}"]
    lines += [f"  {_failure_line(result)}" for result in failed[:_MOST_NAMED]]
    if len(failed) > _MOST_NAMED:
        lines.append(f"  and {len(failed) - _MOST_NAMED} more")
    return "\n".join([*lines, *report.whereabouts()])


def _failure_line(result: RuleResult) -> str:
    note = " (warn only)" if result.severity is Severity.WARN else ""
    line = f"{result.outcome}{note} {one_line(result.rule)}"
    if message := one_line(result.message):
        return f"{line}: {message}"
    if result.value is not None:
        return f"{line}: Value: {show(result.value)}"
    return line


def _if_broken(reports: Sequence[Report]) -> _Ruling | None:
    if not all(report.results for report in reports):
        return _Ruling(Status.ERROR, "There are no rule results.")
    broken = []
    for report in reports:
        empty = is_empty(report)
        broken += [result for result in report.results if is_broken(result, empty_table=empty)]
    if broken:
        return _Ruling(Status.ERROR, f"{_counted(broken)} could not be evaluated.")
    return None


def _if_empty(reports: Sequence[Report]) -> _Ruling | None:
    for report in reports:
        if is_empty(report) and not admits_no_rows(report):
            where = f" where {one_line(report.partition_filter)}" if report.partition_filter else ""
            return _Ruling(Status.FAIL, f"There are no rows{where}, and no rule such as RowCount >= 0 allows that.")
    return None


def _by_outcomes(report: Report, min_score: float | None) -> _Ruling:
    if not report.failed:
        return _Ruling(Status.PASS, f"{_counted(report.results)} passed.")
    critical = [result for result in report.failed if result.severity is Severity.CRITICAL]
    if critical:
        return _Ruling(Status.FAIL, f"{_counted(critical, 'critical rule')} failed.")
    scored = [result for result in report.results if result.severity is not Severity.WARN]
    failed = [result for result in scored if result.outcome is Outcome.FAIL]
    if not failed:
        return _Ruling(Status.WARN, f"{_counted(report.failed, 'warn-only rule')} failed.")
    if min_score is None:
        return _Ruling(Status.FAIL, f"{_counted(failed)} failed.")
    score = (len(scored) - len(failed)) / len(scored)
    subject = "The score" if len(scored) == len(report.results) else "Without the warn-only rules, the score"
    opening = f"{_counted(failed)} failed. {subject} {show(score)}"
    if score < min_score:
        return _Ruling(Status.FAIL, f"{opening} is below the minimum of {show(min_score)}.")
    return _Ruling(Status.WARN, f"{opening} meets the minimum of {show(min_score)}.")


def _counted(results: Sequence[RuleResult], noun: str = "rule") -> str:
    """Return ``1 rule`` or ``3 rules``."""
    return f"1 {noun}" if len(results) == 1 else f"{len(results)} {noun}s"
