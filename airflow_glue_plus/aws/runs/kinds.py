"""Rebuilding a ``Remote`` from the kind and name that a ticket or a trigger has stored."""

from __future__ import annotations

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.runs.crawls import Crawls, LatestCrawl
from airflow_glue_plus.aws.runs.job_runs import JobRuns, LatestJobRun, StreamingJobRuns
from airflow_glue_plus.aws.runs.matching_runs import MatchingJobRun
from airflow_glue_plus.aws.runs.remote import Remote
from airflow_glue_plus.aws.runs.workflow_runs import LatestWorkflowRun, WorkflowRuns
from airflow_glue_plus.errors import UnsupportedError


def restore(aws: Aws, kind: str, name: str) -> Remote:
    """Return the remote of this kind, such as ``"job"``, for the job, crawler, workflow or table of this name."""
    of_jobs = (JobRuns, StreamingJobRuns, LatestJobRun, MatchingJobRun)
    for remote in (*of_jobs, Crawls, LatestCrawl, WorkflowRuns, LatestWorkflowRun):
        if remote.kind == kind:
            return remote(aws, name)

    # These two bring in the DQDL parser and the quality reports, which a DAG of jobs alone has no use for.
    from airflow_glue_plus.aws.runs.quality_runs import EvaluationRuns, RecommendationRuns

    for quality_remote in (EvaluationRuns, RecommendationRuns):
        if quality_remote.kind == kind:
            return quality_remote(aws, name)
    raise UnsupportedError(f"This version of airflow-glue-plus knows no run of kind {kind!r}; upgrade it here too")
