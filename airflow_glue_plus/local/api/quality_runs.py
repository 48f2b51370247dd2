"""Evaluation and recommendation runs, carried out by the worker engine's evaluator."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from airflow_glue_plus.dqdl import Ruleset, parse
from airflow_glue_plus.gates.glue_filters import unfiltered_kind
from airflow_glue_plus.local.api.quality_results import meets_filter, publish, table_of
from airflow_glue_plus.local.api.quality_rows import check_option, write_rows
from airflow_glue_plus.local.api.quality_rulesets import StoredRulesets, create_ruleset, ruleset_named
from airflow_glue_plus.local.api.registry import operation
from airflow_glue_plus.local.protocol.replies import ApiError, Json, invalid, not_found, only, page, unsupported
from airflow_glue_plus.local.state.cloud import Region
from airflow_glue_plus.quality.options import PRIMARY, Composites
from airflow_glue_plus.quality.report import Outcome, Report, RuleResult
from airflow_glue_plus.quality.rule_sources import uses_history

if TYPE_CHECKING:
    from airflow_glue_plus.catalog.catalog import Catalog
    from airflow_glue_plus.gates.tables import TableEvaluator

_LIVE = ("STARTING", "RUNNING", "STOPPING")
_LISTED = ("RunId", "Status", "StartedOn", "DataSource", "CreatedRulesetName")
_DEFAULTS: Json = {"NumberOfWorkers": 5, "Timeout": 2880}
_SUPPORTED_OPTIONS = {
    "CloudWatchMetricsEnabled",
    "ResultsS3Prefix",
    "CompositeRuleEvaluationMethod",
    "CustomLogGroupPrefix",
    "RowLevelResults",
}


Value = TypeVar("Value")


class _FilteredTable(NamedTuple):
    name: str  # database.table
    partition_filter: str | None


@dataclass
class QualityRuns:
    """A Region's runs of one kind. ``by_token`` has the first request with each client token, and its run's id."""

    quota: ClassVar[int]  # how many may be under way at once
    by_id: dict[str, Json] = field(default_factory=dict)
    by_token: dict[str, tuple[Json, str]] = field(default_factory=dict)

    def named(self, run_id: str) -> Json:
        if run_id not in self.by_id:
            raise not_found(f"Cannot find Data Quality Run with id {run_id}")
        return self.by_id[run_id]

    def repeated(self, request: Json) -> Json | None:
        """Return the reply to a request whose client token was seen before, or None for a new request."""
        if request.get("ClientToken") not in self.by_token:
            return None
        first, run_id = self.by_token[request["ClientToken"]]
        if first != request:
            raise ApiError("ConflictException", "The client token was used before with other parameters.")
        return {"RunId": run_id}


class Evaluations(QualityRuns):
    quota = 50


class Recommendations(QualityRuns):
    quota = 25


@operation("StartDataQualityRulesetEvaluationRun")
def start_evaluation(glue: Region, request: Json) -> Json:
    from airflow_glue_plus.quality.glue_results import to_glue

    answer = glue.state(Evaluations).repeated(request)
    if answer:
        return answer
    options = request.get("AdditionalRunOptions", {})
    others = sorted(options.keys() - _SUPPORTED_OPTIONS)
    if others:
        raise unsupported(f"the run option {others[0]}")
    if "RowLevelResults" in options:
        check_option(options["RowLevelResults"])
    composites: Composites = "row" if options.get("CompositeRuleEvaluationMethod") == "ROW" else "column"
    table, partition_filter = _source(glue, request["DataSource"])
    references = {alias: _source(glue, source) for alias, source in request.get("AdditionalDataSources", {}).items()}
    rulesets = {name: parse(ruleset_named(glue, name)["Ruleset"]) for name in request["RulesetNames"]}

    def work(run: Json) -> list[Json]:
        evaluator = _evaluator(glue)
        results = []
        for name, ruleset in rulesets.items():
            report = evaluator.evaluate(
                ruleset,
                table,
                references={alias: evaluator.source(*source) for alias, source in references.items()},
                partition_filter=partition_filter,
                composites=composites,
                now=datetime.fromtimestamp(glue.now(), UTC),
            )
            report = _without_history(report, ruleset)
            about = {"RulesetName": name, "RulesetEvaluationRunId": run["RunId"], "DataSource": run["DataSource"]}
            results.append(to_glue(report) | about | {"StartedOn": run["StartedOn"]})
            if "RowLevelResults" in options:
                sources = {**references, PRIMARY: _FilteredTable(table, partition_filter)}
                results[-1]["AggregatedMetrics"] = _write_row_results(glue, run, ruleset, sources, composites)
            prefix = options.get("ResultsS3Prefix")
            if prefix:
                _store(glue, f"{prefix.rstrip('/')}/{run['RunId']}-{len(results)}.json", to_glue(report) | about)
        return results

    def keep(results: list[Json]) -> Json:
        return {"ResultIds": [publish(glue, result)["ResultId"] for result in results]}

    return _start(glue, glue.state(Evaluations), request, work, keep)


@operation("StartDataQualityRuleRecommendationRun")
def start_recommendation(glue: Region, request: Json) -> Json:
    answer = glue.state(Recommendations).repeated(request)
    if answer:
        return answer
    if request.get("RecommendationMode", "BASIC") != "BASIC":
        raise unsupported("recommendations other than BASIC")
    source = _source(glue, request["DataSource"])
    name = request.get("CreatedRulesetName")
    if name in glue.state(StoredRulesets):
        raise invalid(f"A ruleset named {name} already exists.")

    def work(_run: Json) -> str:
        return str(_evaluator(glue).recommend(source.name, source.partition_filter))

    def keep(text: str) -> Json:
        if name:
            target = only(table_of(request["DataSource"]), ("DatabaseName", "TableName"))
            create_ruleset(glue, {"Name": name, "Ruleset": text, "TargetTable": target})
        return {"RecommendedRuleset": text}

    return _start(glue, glue.state(Recommendations), request, work, keep)


def _register_shared_operations(api: str, kind: type[QualityRuns]) -> None:
    """Register Get, Cancel and List, which are the same for both kinds of run."""

    @operation(f"Get{api}")
    def get_run(glue: Region, request: Json) -> Json:
        return glue.state(kind).named(request["RunId"])

    @operation(f"Cancel{api}")
    def cancel_run(glue: Region, request: Json) -> None:
        run = glue.state(kind).named(request["RunId"])
        if run["Status"] not in _LIVE:
            raise invalid(f"Run {run['RunId']} is {run['Status']}, so it cannot be cancelled.")
        run["Status"] = "STOPPING"
        glue.after(glue.cloud.behaviour.stop_delay, lambda: _end(glue, run, "STOPPED"))

    @operation(f"List{api}s")
    def list_runs(glue: Region, request: Json) -> Json:
        wanted = request.get("Filter", {})
        found = [
            only(run, _LISTED)
            for run in reversed(glue.state(kind).by_id.values())
            if meets_filter(run, wanted) and wanted.get("RulesetName") in (None, *run.get("RulesetNames", ()))
        ]
        return page("Runs", found, request)


_register_shared_operations("DataQualityRulesetEvaluationRun", Evaluations)
_register_shared_operations("DataQualityRuleRecommendationRun", Recommendations)


def _start(
    glue: Region, runs: QualityRuns, request: Json, work: Callable[[Json], Value], keep: Callable[[Value], Json]
) -> Json:
    """Start a run, and return the reply to the request.

    ``work`` gets the run's record, and runs in a thread without the lock. ``keep`` then stores what it returned, under
    the lock, and returns the fields to add to the record. A run that was cancelled or timed out keeps nothing.
    """
    if sum(run["Status"] in _LIVE for run in runs.by_id.values()) >= runs.quota:
        raise ApiError("ResourceNumberLimitExceededException", f"{runs.quota} such runs are under way already.")
    run_id = f"dqrun-{uuid.uuid4().hex}"
    now = glue.now()
    run = _DEFAULTS | request
    runs.by_id[run_id] = run
    run.update(RunId=run_id, Status="STARTING", StartedOn=now, LastModifiedOn=now)
    token = run.pop("ClientToken", None)
    if token:
        runs.by_token[token] = request, run_id

    def begin() -> None:
        if run["Status"] == "STARTING":
            run["Status"] = "RUNNING"
            glue.spawn(lambda: work(run), done)

    def done(outcome: Future[Value]) -> None:
        if run["Status"] == "RUNNING":
            try:
                _end(glue, run, "SUCCEEDED", **keep(outcome.result()))
            except Exception as error:
                _end(glue, run, "FAILED", ErrorString=str(error))

    glue.after(glue.cloud.behaviour.start_delay, begin)
    glue.after(run["Timeout"] * 60, lambda: _end(glue, run, "TIMEOUT"))
    return {"RunId": run_id}


def _end(glue: Region, run: Json, status: str, **fields: Any) -> None:
    """Give a run its last status and these fields, unless it has ended."""
    if run["Status"] in _LIVE:
        now = glue.now()
        run.update(
            fields, Status=status, CompletedOn=now, LastModifiedOn=now, ExecutionTime=int(now - run["StartedOn"])
        )


def _source(glue: Region, source: Json) -> _FilteredTable:
    """Return a data source's table, which must exist, and its partition filter."""
    table = table_of(source)
    if not table:
        raise invalid("The data source must name a table.")
    if "PreProcessingQuery" in table:
        raise unsupported("PreProcessingQuery")
    found = glue.call("GetTable", DatabaseName=table["DatabaseName"], Name=table["TableName"])["Table"]
    predicates = " AND ".join(f"({text})" for text in table.get("AdditionalOptions", {}).values())
    kind = unfiltered_kind({"DatabaseName": table["DatabaseName"], **found})
    if predicates and kind:
        raise unsupported(f"a partition predicate on {kind}, which AWS may ignore")
    return _FilteredTable(f"{table['DatabaseName']}.{table['TableName']}", predicates or None)


def _without_history(report: Report, ruleset: Ruleset) -> Report:
    """Fail the dynamic rules, which AWS's guide has only in jobs."""
    results = list(report.results)
    for index, rule in enumerate(ruleset.rules):
        if uses_history(rule):
            message = "Dynamic rules require job context, and cannot be evaluated on a catalog table."
            kept = results[index]
            results[index] = RuleResult(rule=kept.rule, labels=kept.labels, outcome=Outcome.FAIL, message=message)
    return report.model_copy(update={"results": tuple(results)})


def _write_row_results(
    glue: Region, run: Json, ruleset: Ruleset, sources: dict[str, _FilteredTable], composites: Composites
) -> Json:
    """Write a run's row results, and return its counts of rows."""
    from airflow_glue_plus.quality.engine.row_outcomes import evaluate_rows

    opened = {alias: _evaluator(glue).source(*source) for alias, source in sources.items()}
    tables = {**opened, PRIMARY: opened[PRIMARY].scan.reader().read_all()}
    _, outcomes = evaluate_rows(ruleset, tables, composites=composites)
    database, _, name = sources[PRIMARY].name.partition(".")
    about = {"ruleset_evaluation_run_id": run["RunId"], "database_name": database, "table_name": name}
    return write_rows(_catalog(glue), run["AdditionalRunOptions"]["RowLevelResults"], outcomes, about, glue.now())


def _catalog(glue: Region) -> Catalog:
    from airflow_glue_plus.catalog.catalog import Catalog

    return Catalog(glue.client("glue"), glue.client("s3"))


def _evaluator(glue: Region) -> TableEvaluator:
    from airflow_glue_plus.gates.tables import TableEvaluator

    return TableEvaluator(_catalog(glue), glue.client("s3"))


def _store(glue: Region, uri: str, result: Json) -> None:
    from airflow_glue_plus.aws.storage import upload

    upload(glue.client("s3"), uri, json.dumps(result).encode())
