"""Evaluation and recommendation runs on one table. A client token makes starting them safe to repeat."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar

from airflow_glue_plus.aws.faults import CallError, Fault
from airflow_glue_plus.aws.quality_results import data_source, table_url
from airflow_glue_plus.aws.remote import Remote
from airflow_glue_plus.jobs.states import JOB_PHASES, Status, unknown_phase

# In place of a run's id, this and a time in seconds since 1970 mean the newest run that started since then.
SINCE = "since:"


class _QualityRuns(Remote):
    idempotent_start = True
    api: ClassVar[str]
    request: Mapping[str, Any] | None = None
    """The request that is about to be sent. The ticket keeps it, for ``find``."""

    def baseline(self) -> Any:
        return self.request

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

    def poll(self, run_ids: Sequence[str]) -> dict[str, Status | CallError]:
        """One run a call: older releases of botocore have no call for several."""
        asked = run_ids[0]
        run_id = self._newest(float(asked.removeprefix(SINCE))) if asked.startswith(SINCE) else asked
        try:
            return {asked: _status(self._call(f"get_{self.api}", RunId=run_id)) if run_id else Status.not_started()}
        except CallError as error:
            if error.fault is not Fault.MISSING:
                raise
            return {asked: error}

    def stop(self, status: Status) -> bool:
        try:
            self._call(f"cancel_{self.api}", RunId=status.run_id)
        except CallError as error:
            if error.code != "InvalidInputException":
                raise
            return False  # it ended meanwhile
        return True

    def link(self, run_id: str) -> str:
        return table_url(self.aws, self.name)

    def _newest(self, since: float) -> str | None:
        request: Any = {
            "Filter": {"DataSource": data_source(self.name), "StartedAfter": datetime.fromtimestamp(since, UTC)}
        }
        runs = []
        while True:
            reply = self._call(f"list_{self.api}s", **request)
            runs += [run for run in reply.get("Runs", ()) if "StartedOn" in run]
            if not reply.get("NextToken"):
                return str(max(runs, key=lambda run: run["StartedOn"])["RunId"]) if runs else None
            request["NextToken"] = reply["NextToken"]

    def _call(self, method: str, **request: Any) -> Any:
        return self.ask(lambda: getattr(self.aws.glue, method)(**request))


class EvaluationRuns(_QualityRuns):
    kind = "quality_evaluation"
    noun = "the quality evaluation of"
    api = "data_quality_ruleset_evaluation_run"


class RecommendationRuns(_QualityRuns):
    kind = "quality_recommendation"
    noun = "the rule recommendation for"
    api = "data_quality_rule_recommendation_run"


def _status(run: Mapping[str, Any]) -> Status:
    phase = JOB_PHASES.get(run["Status"]) or unknown_phase(has_end_time="CompletedOn" in run)
    details = {
        "duration": run.get("ExecutionTime"),
        "result_ids": run.get("ResultIds", []),
        "recommended": run.get("RecommendedRuleset"),
    }
    started = run["StartedOn"].timestamp() if "StartedOn" in run else None
    return Status(run["RunId"], run["Status"], phase, run.get("ErrorString", ""), started, details)
