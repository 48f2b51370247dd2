"""From loaded DAGs to a plan. Nothing here changes anything in AWS."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from airflow_glue_plus.fleet.data.findings import lineage_findings
from airflow_glue_plus.fleet.described import Described, described_by
from airflow_glue_plus.fleet.leftovers import Leftovers
from airflow_glue_plus.fleet.model import KINDS, THREADS, Plan, Resource, Step, Verb
from airflow_glue_plus.fleet.results import results_findings
from airflow_glue_plus.fleet.steps import step_for
from airflow_glue_plus.fleet.tasks import LoadedDags, Stage, some_of, tasks_here


def make_plan(stage: Stage, dags: LoadedDags, *, conn_id: str | None = None, delete: Collection[Resource] = ()) -> Plan:
    """Compare what the DAGs describe with what Glue has.

    :param conn_id: The Airflow connection that the stage's credentials stand for.
    :param delete: Resources to delete whoever owns them.
    """
    aws = stage.aws
    tasks, left_out = tasks_here(dags.tasks, aws.region, conn_id)
    account = aws.account_id
    descriptions: dict[Resource, list[Described]] = defaultdict(list)
    for task in tasks:
        for described in described_by(task):
            descriptions[described.resource].append(described)

    with threads() as pool:
        steps = [step for step in pool.map(partial(step_for, stage), descriptions.values()) if step]
        _leave_workflows_to_their_runs(steps)
        leftovers, unseen = Leftovers(stage, dags, steps, delete).steps(pool)
        steps = sorted([*steps, *leftovers], key=lambda step: (KINDS.index(step.resource.kind), step.resource.name))
        findings = lineage_findings(aws, tasks, dags.upstream, steps, pool)
        findings += dict.fromkeys(results_findings(stage, tasks))
    return Plan(account, aws.region, steps, findings, [*left_out, *unseen], dags.errors)


@contextmanager
def threads() -> Iterator[Executor]:
    """Give threads for calls to AWS. After an error or Ctrl-C, the work that has not begun is dropped."""
    pool = ThreadPoolExecutor(THREADS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _leave_workflows_to_their_runs(steps: list[Step]) -> None:
    """Hold back a workflow if one of its jobs is not deployed now. Its triggers would start an old job, or none."""
    not_deployed = {step.resource for step in steps if step.verb is Verb.AT_RUN_TIME}
    for step in steps:
        waits_for = sorted(map(str, not_deployed.intersection(step.after)))
        if step.resource.kind == "workflow" and step.verb in (Verb.CREATE, Verb.UPDATE) and waits_for:
            step.verb = Verb.AT_RUN_TIME
            step.notes.append(f"Its task deploys it, together with {some_of(waits_for)}.")
