"""From the work of tasks to the policy of one role: Airflow's own, or one that Glue assumes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow_glue_plus import work
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.iam.data import Grants
from airflow_glue_plus.iam.needs import jobs, lineage, others, quality, transfers, workflows
from airflow_glue_plus.iam.needs.base import Needs

NEEDS: dict[type, type[Needs[Any]]] = {
    work.DeploysJob: jobs.DeployJobNeeds,
    work.RunsJob: jobs.RunJobNeeds,
    work.WatchesJob: jobs.WatchJobNeeds,
    work.StopsJob: jobs.StopJobNeeds,
    work.ResetsBookmark: jobs.ResetBookmarkNeeds,
    work.RunsCrawler: jobs.RunCrawlerNeeds,
    work.WatchesCrawler: jobs.WatchCrawlerNeeds,
    work.DeploysWorkflow: workflows.DeployWorkflowNeeds,
    work.RunsWorkflow: workflows.RunWorkflowNeeds,
    work.WatchesWorkflow: workflows.WatchWorkflowNeeds,
    work.ReadsQueues: workflows.ReadQueuesNeeds,
    work.SyncsLineage: lineage.SyncLineageNeeds,
    work.EvaluatesRules: quality.GateNeeds,
    work.RecommendsRules: quality.RecommendNeeds,
    work.ManagesRules: quality.RulesPageNeeds,
    work.WatchesEvaluation: quality.WatchEvaluationNeeds,
    work.WatchesPartition: quality.WatchPartitionNeeds,
    work.JudgesJobResults: quality.JobGateNeeds,
    work.TransfersItems: transfers.TransferNeeds,
    work.ForeignTask: others.ForeignTaskNeeds,
    work.UnknownWork: others.UnknownNeeds,
}


def grant_to_airflow(grants: Grants, tasks: Sequence[work.TaskWork]) -> None:
    """Grant the calls that the tasks themselves make."""
    for task, needs in _needs(grants, tasks):
        with grants.policy.about(task):
            needs.airflow()


def grant_to_role(grants: Grants, role: str, tasks: Sequence[work.TaskWork]) -> None:
    """Grant what Glue does for the tasks under a role, given by its name or ARN. One that no task uses is refused."""
    wanted = _role_name(role)
    seen = set()
    for task, needs in _needs(grants, tasks):
        with grants.policy.about(task):
            for used, grant in needs.roles():
                if not grants.policy.knows(used):
                    continue
                seen.add(_role_name(used))
                if _role_name(used) == wanted:
                    grant()
    if wanted not in seen:
        found = f"Their roles are: {', '.join(sorted(seen))}." if seen else "None of their roles is known."
        raise InputError(" ".join([f"These DAGs run nothing as {role!r}.", found, *grants.policy.unresolved]))


def _role_name(role: str) -> str:
    return role.rpartition("/")[2]


def _needs(grants: Grants, tasks: Sequence[work.TaskWork]) -> list[tuple[str, Needs[Any]]]:
    """Return the needs of each task. All are made first, since one job's output may be a table that another reads."""
    found = []
    for item in tasks:
        with grants.policy.about(item.task):
            if item.region in (None, grants.policy.region):
                found.append((item.task, NEEDS[type(item.work)](grants, item.work)))
            else:
                grants.policy.leave_out(f"The task runs in {item.region}. Make a policy for that region too.")
    return found
