"""What publishing needs of Airflow: which run this is, and a turn among the tasks that publish the same partition."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from airflow_glue_plus.aws.client.clock import Clock
from airflow_glue_plus.compat.tasks import due_time
from airflow_glue_plus.gates.audit.base import PublishingRun
from airflow_glue_plus.gates.audit.turns import taking_turns
from airflow_glue_plus.operators.quality.assets import history_store
from airflow_glue_plus.operators.quality.history import origin_of
from airflow_glue_plus.quality.report import Report

if TYPE_CHECKING:
    from airflow_glue_plus.compat.sdk import Context


def task_instance_name(context: Context) -> str:
    """Return text that is the same in every try of the running task instance, and in no other."""
    origin = origin_of(context)
    return f"{origin.dag_id} {origin.task_id} {origin.map_index} {origin.run_id}"


def publishing_run(context: Context) -> PublishingRun:
    """Return the running DAG run, with its times in UTC."""
    run = context["dag_run"]
    due = due_time(context)
    covers = max((moment for moment in (run.logical_date, run.data_interval_end) if moment), default=due)
    return PublishingRun(run.dag_id, run.run_id, _in_utc(due), _in_utc(covers))


def turn_to_publish(
    context: Context, report: Report, outlets: Iterable[object], clock: Clock
) -> AbstractContextManager[None]:
    """Return what keeps other tasks from publishing the partition of a report.

    A whole table and a branch need nothing, as Glue refuses the update of a table that has changed since it was read.
    """
    if not (report.location and report.partition):
        return nullcontext()
    table = str(report.table).lower()
    store = history_store(context, table, outlets)
    if store is None:
        return nullcontext()
    return taking_turns(store, f"{table} {report.partition}", task_instance_name(context), clock)


def _in_utc(moment: datetime) -> datetime:
    return datetime.fromtimestamp(moment.timestamp(), UTC)
