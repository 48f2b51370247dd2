"""Reports to and from the results of Glue's Data Quality API."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from airflow_glue_plus.dqdl import describe, parse_rule
from airflow_glue_plus.dqdl.tree import AnyRule, Rule, Ruleset
from airflow_glue_plus.quality.emptiness import without_counting_rule
from airflow_glue_plus.quality.metrics import as_series, bound_of, metric_name
from airflow_glue_plus.quality.policy import judge
from airflow_glue_plus.quality.report import Outcome, Report, RuleResult
from airflow_glue_plus.quality.rule_sources import bare, severity_of, try_rule

_Json = Mapping[str, Any]
_MISSING = {"Result": "ERROR", "EvaluationMessage": "Glue returned no result for this rule."}


def to_glue(report: Report) -> dict[str, Any]:
    """The score and the rule results, as GetDataQualityResult gives them."""
    rules = []
    for number, result in enumerate(report.results, 1):
        entry = {
            "Name": f"Rule_{number}",
            "Description": result.rule,
            "Result": result.outcome.value,
            "EvaluatedMetrics": result.metrics,
            "EvaluatedRule": result.rule,
        }
        optional = {"EvaluationMessage": result.message, "Labels": result.labels}
        rules.append(entry | {key: value for key, value in optional.items() if value})
    of_rules = {name for result in report.results for name in as_series(parse_rule(result.rule), result.metrics)}
    others = {name: value for name, value in report.metrics.items() if name not in of_rules}
    analyzers = [
        {"Name": f"Analyzer_{number}", "Description": name, "EvaluatedMetrics": {name: value}}
        for number, (name, value) in enumerate(others.items(), 1)
    ]
    return {"Score": report.score, "RuleResults": rules, "AnalyzerResults": analyzers}


def from_glue(result: _Json, ruleset: Ruleset | None = None) -> Report:
    """The report for one of Glue's results. Given the ruleset, a rule that has no result is an ERROR."""
    entries = [(try_rule(entry.get("Description", "")), entry) for entry in result.get("RuleResults", ())]
    paired = _pair(ruleset, entries) if ruleset else entries
    results = []
    metrics: dict[str, float] = {}
    for analyzer in result.get("AnalyzerResults", ()):
        metrics |= analyzer.get("EvaluatedMetrics", {})
    for rule, entry in paired:
        labels = dict(entry.get("Labels", {})) | ({} if rule is None else (ruleset or Ruleset()).labels_of(rule))
        results.append(converted := _result(rule, entry, labels))
        metrics |= converted.metrics if rule is None else as_series(rule, converted.metrics)
    table = result.get("DataSource", {}).get("GlueTable") or result.get("DataSource", {}).get("DataQualityGlueTable")
    started, ended = result.get("StartedOn"), result.get("CompletedOn")
    report = Report(
        results=tuple(results),
        metrics=metrics,
        engine="glue",
        table=f"{table['DatabaseName']}.{table['TableName']}" if table else None,
        ruleset_name=result.get("RulesetName"),
        glue_run_id=result.get("RulesetEvaluationRunId") or result.get("JobRunId"),
        result_id=result.get("ResultId"),
        seconds=round((ended - started).total_seconds(), 3) if started and ended else None,
        **({"time": ended} if ended else {}),
    )
    return judge(without_counting_rule(report, ruleset))


def _pair(ruleset: Ruleset, entries: list[tuple[AnyRule | None, _Json]]) -> list[tuple[AnyRule | None, _Json]]:
    """Each rule with its result, found by its text or else its number; then the results that no rule claims."""
    wanted = {bare(rule) for rule in ruleset.rules}
    by_text: dict[AnyRule, _Json] = {}
    unclaimed = []
    for rule, entry in entries:
        if rule is None or bare(rule) not in wanted:
            unclaimed.append((rule, entry))
        elif by_text.get(bare(rule), {}).get("Result", "PASS") == "PASS":
            by_text[bare(rule)] = entry
    paired: list[tuple[AnyRule | None, _Json]] = []
    for number, rule in enumerate(ruleset.rules, 1):
        found = by_text.get(bare(rule))
        if found is None:
            numbered = (item for item in unclaimed if item[1].get("Name") == f"Rule_{number}")
            if item := next((item for item in numbered if _may_be(rule, *item)), None):
                unclaimed.remove(item)
                found = item[1]
        paired.append((rule, found or _MISSING))
    return paired + unclaimed


def _may_be(rule: AnyRule, described: AnyRule | None, entry: _Json) -> bool:
    """Glue may reword a rule, cut a long one short or leave it out, but it does not change what the rule is about."""
    if described is not None:
        return [(x.type, x.parameters) for x in rule.leaves()] == [(x.type, x.parameters) for x in described.leaves()]
    text = entry.get("Description", "").lstrip("( ")
    return not text or text.startswith(next(rule.leaves()).type)


def _result(rule: AnyRule | None, entry: _Json, labels: dict[str, str]) -> RuleResult:
    metrics = {name: float(value) for name, value in entry.get("EvaluatedMetrics", {}).items()}
    metric = bound = None
    if isinstance(rule, Rule) and metric_name(rule) in metrics:
        evaluated = try_rule(entry.get("EvaluatedRule", ""))
        metric, bound = metric_name(rule), str(bound_of(evaluated if isinstance(evaluated, Rule) else rule) or "= 1")
    elif isinstance(rule, Rule) and len(metrics) == 1:
        metric, bound = next(iter(metrics)), str(rule.threshold or rule.condition or "= 1")
    return RuleResult(
        rule=entry.get("Description") or entry.get("Name", "") if rule is None else str(replace(rule, labels=())),
        description="" if rule is None else describe(rule),
        outcome=Outcome.__members__.get(entry.get("Result", ""), Outcome.ERROR),
        message=entry.get("EvaluationMessage", ""),
        metrics=metrics,
        metric=metric,
        value=metrics.get(metric or ""),
        bound=bound,
        severity=severity_of(labels),
        labels=labels,
    )
