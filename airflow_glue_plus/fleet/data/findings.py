"""Reads the lineage of a whole fleet, and says what the plan's changes do to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.discovery.lookups import Lookups
from airflow_glue_plus.fleet.data.impact import MOST_GAPS, Impact
from airflow_glue_plus.fleet.data.order import reads_out_of_order
from airflow_glue_plus.fleet.data.users import DataUser, JobUser, join_published_folders, users_among
from airflow_glue_plus.fleet.model import Finding, Step, Verb
from airflow_glue_plus.work import TaskWork


def lineage_findings(
    aws: Aws,
    tasks: Sequence[TaskWork],
    upstream: Mapping[str, Mapping[str, Collection[str]]],
    steps: Sequence[Step],
    pool: Executor,
) -> list[Finding]:
    """Return what the steps break, the reads that do not wait for their write, and what could not be told."""
    lookups = Lookups(aws)
    users = users_among(tasks)
    list(pool.map(lambda user: user.read(lookups.sibling()), users))
    join_published_folders(users)
    impact = Impact(lookups, users)

    jobs = [step for step in steps if step.resource.kind == "job"]
    changing = {step.resource.name: step for step in jobs if step.job_in_glue and step.verb is not Verb.UNCHANGED}
    changed_runs = [user for user in users if isinstance(user, JobUser) and user.name in changing]
    deleted = [step.resource.name for step in jobs if step.verb is Verb.DELETE]
    of_changes = pool.map(lambda user: impact.of_change(user, changing[user.name]), changed_runs)
    findings = [finding for found in of_changes for finding in found]
    findings += [finding for found in pool.map(impact.of_delete, deleted) for finding in found]

    by_dag = defaultdict(list)
    for user in users:
        by_dag[user.task.dag_id].append(user)
    for dag_id, of_dag in sorted(by_dag.items()):
        findings += reads_out_of_order(of_dag, upstream[dag_id])
    findings += [_incomplete(user) for user in users if user.gaps]
    return list(dict.fromkeys(findings))  # the instances of a mapped task often say the same


def _incomplete(user: DataUser) -> Finding:
    gaps = user.gaps[:MOST_GAPS]
    if len(user.gaps) > MOST_GAPS:
        gaps.append(f"and {len(user.gaps) - MOST_GAPS} more")
    return Finding("incomplete", f"The {user.label}:", tuple(gaps))
