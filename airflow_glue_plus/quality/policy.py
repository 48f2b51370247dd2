"""From the outcomes of rules to a gate's verdict."""

from __future__ import annotations

from collections.abc import Sequence

from airflow_glue_plus.quality.broken_rules import is_broken
from airflow_glue_plus.quality.emptiness import admits_no_rows, is_empty
from airflow_glue_plus.quality.report import Outcome, Report, RuleResult, Severity, Status, one_line, show

_NAMED = 10


def judge(report: Report, min_score: float | None = None) -> Report:
    """The report with its verdict. Without ``min_score``, every rule that is not warn-only must pass.

    No score and no severity excuses a broken rule, which makes an ERROR, or a table without rows, which makes a FAIL.
    """
    return judge_together([report], min_score)


def judge_together(reports: Sequence[Report], min_score: float | None = None) -> Report:
    """One report with the results of all and one score, such as for the evaluations in one job run."""
    results = tuple(result for report in reports for result in report.results)
    metrics = {name: value for report in reports for name, value in report.metrics.items()}
    merged = reports[0].model_copy(update={"results": results, "metrics": metrics})
    status, reason = _without_verdict(reports) or _without_rows(reports) or _by_outcomes(merged, min_score)
    return merged.model_copy(update={"status": status, "reason": reason, "min_score": min_score})


def complaint(report: Report) -> str:
    """Why a gate is closed, with the rules that did not pass."""
    failed = [result for result in report.results if result.outcome is not Outcome.PASS or is_broken(result)]
    failed.sort(key=lambda result: (not is_broken(result), result.severity is Severity.WARN))
    lines = [f"{report.table or 'The data'} did not pass the quality gate. {report.reason}"]
    for result in failed[:_NAMED]:
        detail = one_line(result.message) or (f"Value: {show(result.value)}" if result.value is not None else "")
        note = " (warn only)" * (result.severity is Severity.WARN)
        lines.append(f"  {result.outcome}{note} {one_line(result.rule)}{': ' * bool(detail)}{detail}")
    if len(failed) > _NAMED:
        lines.append(f"  and {len(failed) - _NAMED} more")
    return "\n".join(lines)


def _without_verdict(reports: Sequence[Report]) -> tuple[Status, str] | None:
    if not all(report.results for report in reports):
        return Status.ERROR, "There are no rule results."
    broken = []
    for report in reports:
        empty = is_empty(report)
        broken += [result for result in report.results if is_broken(result, empty_table=empty)]
    if broken:
        return Status.ERROR, f"{_rules(broken)} could not be evaluated."
    return None


def _without_rows(reports: Sequence[Report]) -> tuple[Status, str] | None:
    for report in reports:
        if is_empty(report) and not admits_no_rows(report):
            where = f" where {one_line(report.partition_filter)}" if report.partition_filter else ""
            return Status.FAIL, f"There are no rows{where}, and no rule such as RowCount >= 0 allows that."
    return None


def _by_outcomes(report: Report, min_score: float | None) -> tuple[Status, str]:
    if not report.failed:
        return Status.PASS, f"{_rules(report.results)} passed."
    if critical := [result for result in report.failed if result.severity is Severity.CRITICAL]:
        return Status.FAIL, f"{_rules(critical, 'critical ')} failed."
    counted = [result for result in report.results if result.severity is not Severity.WARN]
    failed = [result for result in counted if result.outcome is Outcome.FAIL]
    if not failed:
        return Status.WARN, f"{_rules(report.failed, 'warn-only ')} failed."
    if min_score is None:
        return Status.FAIL, f"{_rules(failed)} failed."
    score = (len(counted) - len(failed)) / len(counted)
    name = "The score" if len(counted) == len(report.results) else "Without the warn-only rules, the score"
    status, relation = (Status.FAIL, "is below") if score < min_score else (Status.WARN, "meets")
    return status, f"{_rules(failed)} failed. {name} {show(score)} {relation} the minimum of {show(min_score)}."


def _rules(results: Sequence[RuleResult], kind: str = "") -> str:
    return f"{len(results)} {kind}rule{'s' * (len(results) != 1)}"
