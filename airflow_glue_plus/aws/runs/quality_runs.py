"""Evaluation and recommendation runs on one table. A client token makes starting them safe to repeat."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, ClassVar

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.faults import CallError, Fault
from airflow_glue_plus.aws.quality.newer_fields import with_newer_fields
from airflow_glue_plus.aws.quality.results import data_source, table_url
from airflow_glue_plus.aws.quality.scratch import drop_those_of
from airflow_glue_plus.aws.runs.remote import Remote
from airflow_glue_plus.jobs.states import JOB_PHASES, RunStatus, unknown_phase
from airflow_glue_plus.options.descriptions import is_pending, minutes, whole
from airflow_glue_plus.quality.options import checked

_SINCE = "since:"


def runs_since(seconds: str, ruleset_name: str | None) -> str:
    """Return what stands in place of a run's id for the evaluations since a time, of one ruleset or of all."""
    return f"{_SINCE}{seconds}:{ruleset_name or ''}"


def capacity(number_of_workers: object, run_timeout: object) -> dict[str, int]:
    """Return the fields of a start request that say how much of Glue a run may use, and refuse a wrong value."""
    request = {}
    if number_of_workers is not None and not is_pending(number_of_workers):
        request["NumberOfWorkers"] = checked("number_of_workers", number_of_workers, whole(1))
    if run_timeout is not None and not is_pending(run_timeout):
        request["Timeout"] = checked("run_timeout", run_timeout, minutes)
    return request


class _QualityRuns(Remote):
    """What evaluations and recommendations share, as their calls differ only in name. ``name`` is the table."""

    idempotent_start = True
    api: ClassVar[str]
    """The name of the client's methods, after ``start_``, ``get_`` and ``cancel_``."""

    def __init__(self, aws: Aws, name: str) -> None:
        super().__init__(aws, name)
        self._request: Mapping[str, Any] | None = None

    def prepare(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        """Take the request that is about to be sent, and return it. The ticket keeps it as the baseline."""
        self._request = request
        return request

    def baseline(self) -> Any:
        return self._request

    def start(self, request: Mapping[str, Any], marker: str) -> str:
        return str(self._call(f"start_{self.api}", **request, ClientToken=marker)["RunId"])

    def find(self, marker: str, since: float, baseline: Any) -> list[str]:
        """No listing shows a run's token, so the only way to learn its id is to send the same request again."""
        try:
            return [self.start(baseline, marker)] if baseline else []
        except CallError as error:
            if error.fault.transient:
                raise
            return []

    def poll(self, run_ids: Sequence[str]) -> dict[str, RunStatus | CallError]:
        """One run a call: older releases of botocore have no call for several."""
        asked = run_ids[0]
        try:
            return {asked: self._look(asked)}
        except CallError as error:
            if error.fault is not Fault.MISSING:
                raise
            return {asked: error}

    def stop(self, status: RunStatus) -> bool:
        try:
            self._call(f"cancel_{self.api}", RunId=status.run_id)
        except CallError as error:
            if error.code != "InvalidInputException":
                raise
            return False  # it ended meanwhile
        return True

    def link(self, run_id: str) -> str:
        return table_url(self.aws, self.name)

    def _look(self, run_id: str) -> RunStatus:
        return _status(self._call(f"get_{self.api}", RunId=run_id))

    def _call(self, method: str, **request: Any) -> Any:
        return self.ask(lambda: getattr(with_newer_fields(self.aws.glue), method)(**request))


class EvaluationRuns(_QualityRuns):
    """The runs that evaluate rulesets on a table."""

    kind = "quality_evaluation"
    noun = "the quality evaluation of"
    api = "data_quality_ruleset_evaluation_run"

    def __init__(self, aws: Aws, name: str) -> None:
        super().__init__(aws, name)
        self._ended: dict[str, Mapping[str, Any]] = {}

    def stop(self, status: RunStatus) -> bool:
        is_taken = super().stop(status)
        if is_taken:
            drop_those_of(self.aws, self._details(status.run_id))
        return is_taken

    def _look(self, run_id: str) -> RunStatus:
        """Look at one run or, for the id from :func:`runs_since`, at the runs that it stands for.

        Those give a run that has failed, or else one that is live, or else the newest with the results of all.
        """
        if not run_id.startswith(_SINCE):
            return super()._look(run_id)
        seconds, _, ruleset_name = run_id.removeprefix(_SINCE).partition(":")
        latest = self._latest_of_each_kind(float(seconds), ruleset_name)
        if not latest:
            return RunStatus.not_started()
        unsuccessful = [status for status in latest if not status.ok]
        if unsuccessful:
            return max(unsuccessful, key=lambda status: status.ended)
        # A run without results must not hide behind those of the others.
        blank = [status for status in latest if not status.details["result_ids"]]
        if blank:
            return blank[0]
        result_ids = [result_id for status in latest for result_id in status.details["result_ids"]]
        return replace(latest[0], details={**latest[0].details, "result_ids": result_ids})

    def _latest_of_each_kind(self, since: float, ruleset_name: str) -> list[RunStatus]:
        """Newest first. A run takes the place of an earlier one only if it puts the same rules to the same data."""
        latest: dict[str, RunStatus] = {}
        for run_id in self._started_since(since):
            run = self._details(run_id)
            rulesets = sorted(run.get("RulesetNames", ()))
            if not ruleset_name or ruleset_name in rulesets:
                kind = json.dumps([rulesets, _selection(run.get("DataSource", {}))], sort_keys=True)
                latest.setdefault(kind, _status(run))
        return list(latest.values())

    def _details(self, run_id: str) -> Mapping[str, Any]:
        """A listing does not name a run's rulesets, so each run is asked for: once, if it has ended."""
        run = self._ended.get(run_id) or self._call(f"get_{self.api}", RunId=run_id)
        if _status(run).ended:
            self._ended[run_id] = run
        return run

    def _started_since(self, since: float) -> list[str]:
        """The ids of the table's runs, newest first."""
        started_after = datetime.fromtimestamp(since, UTC)
        request: dict[str, object] = {"Filter": {"DataSource": data_source(self.name), "StartedAfter": started_after}}
        runs = []
        while True:
            reply = self._call(f"list_{self.api}s", **request)
            runs += [run for run in reply.get("Runs", ()) if "StartedOn" in run]
            if not reply.get("NextToken"):
                break
            request["NextToken"] = reply["NextToken"]
        runs.sort(key=lambda run: run["StartedOn"], reverse=True)
        return [run["RunId"] for run in runs]


class RecommendationRuns(_QualityRuns):
    """The runs that recommend rules for a table."""

    kind = "quality_recommendation"
    noun = "the rule recommendation for"
    api = "data_quality_rule_recommendation_run"


def _selection(source: Mapping[str, Any]) -> list[Any]:
    """What narrows a run to a part of its table."""
    table = source.get("GlueTable") or source.get("DataQualityGlueTable") or {}
    return [table.get("AdditionalOptions") or None, table.get("PreProcessingQuery")]


def _status(run: Mapping[str, Any]) -> RunStatus:
    phase = JOB_PHASES.get(run["Status"]) or unknown_phase(has_end_time="CompletedOn" in run)
    details = {
        "duration": run.get("ExecutionTime"),
        "result_ids": run.get("ResultIds", []),
        "recommended": run.get("RecommendedRuleset"),
    }
    started = run["StartedOn"].timestamp() if "StartedOn" in run else None
    return RunStatus(run["RunId"], run["Status"], phase, run.get("ErrorString", ""), started, details)
