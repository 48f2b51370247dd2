"""Finds the tasks that ask for a script's results, and would be refused them when they run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from airflow_glue_plus.aws.deployment.jobs import find_job
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.fleet.model import Finding
from airflow_glue_plus.fleet.stand_ins import templated_options
from airflow_glue_plus.fleet.tasks import Stage
from airflow_glue_plus.jobs.base import Job
from airflow_glue_plus.jobs.reporting import delivery, results_prefix
from airflow_glue_plus.jobs.start_report import arguments_of_run
from airflow_glue_plus.options.descriptions import is_pending
from airflow_glue_plus.work import RunsJob, TaskWork, as_text


def results_findings(stage: Stage, tasks: Sequence[TaskWork]) -> Iterator[Finding]:
    """Yield a finding for each such task. What depends on a template is left to the run."""
    for task in tasks:
        if isinstance(task.work, RunsJob) and task.work.results:
            try:
                _check(stage, task.work)
            except InputError as refusal:
                yield Finding("breaks", f"The task {task.task} cannot get results:", (str(refusal),))


def _check(stage: Stage, run: RunsJob) -> None:
    name = as_text(run.job)
    definition: Mapping[str, Any] | None
    if isinstance(run.job, Job):
        results_prefix(name, run.results, run.job.assets or stage.assets)
        definition = None if templated_options(run.job) else run.job.definition(assets=stage.assets)
    else:
        results_prefix(name, run.results, stage.assets)
        definition = None if is_pending(name) else find_job(stage.aws, name)
    if definition:
        delivery(name, definition, arguments_of_run(definition, {}))
