"""What every gate does with its report: keep it, log it, tell of it, and let the data through or not."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from airflow_glue_plus.compat.branches import guard_mapped_followers, is_mapped, skip_tasks
from airflow_glue_plus.compat.sdk import (
    AirflowFailException,
    AirflowRuntimeError,
    AirflowSkipException,
    AirflowTaskTimeout,
    AssetAlias,
)
from airflow_glue_plus.compat.tasks import emit_through_alias
from airflow_glue_plus.errors import GluePlusError, InputError, QualityError
from airflow_glue_plus.operators.quality.assets import GATED_TABLES, asset_of, history_store
from airflow_glue_plus.operators.quality.history import GateHistory, origin_of
from airflow_glue_plus.quality.gate import GatePolicy
from airflow_glue_plus.quality.history import SHARED_ASSET
from airflow_glue_plus.quality.options import notifiers
from airflow_glue_plus.quality.policy import complaint
from airflow_glue_plus.quality.report import XCOM_KEY, Report, Status, one_line

if TYPE_CHECKING:
    from airflow_glue_plus.compat.sdk import DAG, Context, TaskGroup

GATE_COLOR = "#d9f2e3"
_LONGEST_REASON = 1000


class GateClosedError(QualityError, AirflowFailException):
    """The gate did not let the data through. Trying again cannot help, so Airflow does not."""


class GateTask(Protocol):
    """What a verdict needs of its task: an operator with Airflow's ``SkipMixin``, and ``GatePolicy``'s options."""

    task_id: str
    task_group: TaskGroup | None
    downstream_task_ids: set[str]
    outlets: list[Any]

    @property
    def table(self) -> str | None: ...
    @property
    def dag(self) -> DAG: ...
    @property
    def log(self) -> Any: ...


def policy_of(task: GateTask) -> GatePolicy:
    """Return the checked options of a task that say what follows from a verdict."""
    return GatePolicy(task.task_id, **{option: getattr(task, option) for option in GatePolicy.option_names()})


def guard_branches(task: GateTask) -> None:
    """See to it that no mapped task runs on the branch that a gate closes. The DAG must have all its edges."""
    if policy_of(task).quarantine_task is not None:
        guard_mapped_followers(task.dag.get_task(task.task_id))  # a running task is a copy of the DAG's


class Verdict:
    """Acts on the report of one try of a gate's task.

    It takes no ``QualityGate``, as a gate whose templates render to wrong values must leave a report too.

    :param engine: The engine to name in the report of an evaluation that broke off.
    :param ruleset_name: The stored ruleset that the gate evaluates, if it has no rules of its own.
    :param instance_filter: The partition filter by which the instances of a mapped gate are told apart.
    :param announces: Whether a pass updates the table's asset.
    """

    def __init__(
        self,
        task: GateTask,
        context: Context,
        *,
        engine: str = "glue",
        ruleset_name: str | None = None,
        instance_filter: str | None = None,
        announces: bool = True,
    ) -> None:
        self.report: Report | None = None
        """The report, once it has been recorded."""
        self._task = task
        self._policy = policy_of(task)
        self._context = context
        self._engine = engine
        self._ruleset_name = ruleset_name
        self._instance_filter = instance_filter
        self._announces = announces
        self._history: GateHistory | None = None

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Leave a report if the block breaks off before it has one, so that the table does not go on looking good."""
        try:
            self._prepare_branches()
            yield
        except (Exception, AirflowTaskTimeout) as error:
            if self.report is not None:
                raise
            ti = self._context["ti"]
            is_final = isinstance(error, InputError)
            reason = one_line(str(error), _LONGEST_REASON)
            report = self._record(Report(status=Status.ERROR, reason=reason, engine=self._engine))
            if is_final or ti.try_number > ti.max_tries:
                self._notify(report)
            if is_final:
                raise GateClosedError(str(error)) from error
            raise

    def decide(self, report: Report) -> dict[str, Any]:
        """Act on a judged report. Return the task's result, or raise what fails or skips the task."""
        report = self._record(report)
        self._notify(report)
        if report.status is Status.PASS:
            self._task.log.info("%s", report)
        else:
            self._task.log.warning("%s", report)
        if report.passed:
            self._announce(report)
        else:
            self._close(report)
        self._branch(report)
        return report.to_dict()

    def history(self) -> GateHistory | None:
        """Return the gate's history, or None if the task has no asset to keep it with."""
        table = self._task.table
        if self._history is None and table:
            store = history_store(self._context, str(table), self._task.outlets)
            if store:
                self._history = GateHistory(store, self._context, str(table), self._ruleset_name, self._instance_filter)
        return self._history

    def _record(self, report: Report) -> Report:
        """Put the report in the XComs and the history, and return it with its table and its origin."""
        table = str(self._task.table) if self._task.table else report.table
        report = report.model_copy(update={"origin": origin_of(self._context), "table": table})
        self.report = report
        self._context["ti"].xcom_push(XCOM_KEY, report.to_dict())
        self._context["ti"].xcom_push("state", "SUCCEEDED" if report.passed else "FAILED")
        try:
            if history := self.history():
                history.record(report)
            elif self._task.table:
                self._task.log.warning("No history is kept. Give a mapped gate inlets=[Asset(%r)].", SHARED_ASSET)
        except (AirflowRuntimeError, GluePlusError) as error:
            self._task.log.warning("The report could not be added to the table's history: %s", error)
        return report

    def _notify(self, report: Report) -> None:
        chosen = self._policy.notify_on_pass if report.passed else self._policy.notify_on_fail
        # The context's own "task" may be the one from before its templates were rendered.
        context = {**self._context, "task": self._task, XCOM_KEY: report}
        for notifier in notifiers(chosen):
            try:
                # A notifier renders its templates in place, and may serve other gates too.
                copy.copy(notifier)(dict(context))
            except Exception:
                self._task.log.exception("A notifier failed. The verdict stands.")

    def _announce(self, report: Report) -> None:
        """Give the verdict to the asset event that Airflow emits when the task succeeds."""
        if self._task.table is None or not self._announces:
            return
        asset = asset_of(str(self._task.table), self._task.outlets)
        if (report.location or report.branch) and not report.published:
            # The table is unchanged, and its own data was not judged.
            of_table = (asset, AssetAlias(GATED_TABLES))
            self._task.outlets = [outlet for outlet in self._task.outlets if outlet not in of_table]
            return
        extra: dict[str, Any] = {"status": report.status.value, "score": report.score}
        if report.partition:
            extra["partition"] = report.partition
        elif report.published and report.partition_filter:
            extra["partition_filter"] = report.partition_filter
        if AssetAlias(GATED_TABLES) in self._task.outlets:
            emit_through_alias(self._context, AssetAlias(GATED_TABLES), asset, extra)
        else:
            self._context["outlet_events"][asset].extra = extra

    def _close(self, report: Report) -> None:
        """Do what ``on_failure`` says. That option is for bad data, and so never softens an ERROR."""
        if self._policy.on_failure == "fail" or report.status is Status.ERROR:
            raise GateClosedError(complaint(report))
        if self._policy.on_failure == "skip":
            raise AirflowSkipException(complaint(report))
        self._task.log.warning("%s", complaint(report))
        self._task.outlets = []  # the task succeeds, but nothing may be scheduled on this data

    def _branch(self, report: Report) -> None:
        """If there is a quarantine task, skip it on a pass, and otherwise skip the other tasks after the gate."""
        quarantine = self._quarantine_task_id()
        if quarantine is None:
            return
        dag = self._task.dag
        closed = {quarantine} if report.passed else self._good_branch(quarantine)
        # Skipping may end the task by an exception, so the result is pushed first.
        self._context["ti"].xcom_push("return_value", report.to_dict())
        # Not skip_all_except, which on older Airflows lets the instances of a mapped task run.
        skip_tasks(self._task, self._context, [dag.get_task(task_id) for task_id in sorted(closed)])

    def _good_branch(self, quarantine: str) -> set[str]:
        """Return the ids of the tasks directly after the gate that are only for data that passed."""
        # A task that also comes after the quarantine task joins the two branches, and so stays open.
        still_open = {quarantine, *self._task.dag.get_task(quarantine).get_flat_relative_ids(upstream=False)}
        return self._task.downstream_task_ids - still_open

    def _prepare_branches(self) -> None:
        """Refuse, before anything is evaluated, a branch that the gate could not close."""
        quarantine = self._quarantine_task_id()
        if quarantine is None:
            return
        guard_branches(self._task)  # dag.test() runs a DAG that Airflow has not loaded, and so not prepared
        dag = self._task.dag
        if not is_mapped(dag.get_task(self._task.task_id)):
            return
        for task_id in sorted({quarantine, *self._good_branch(quarantine)}):
            if not is_mapped(dag.get_task(task_id)):
                raise InputError(
                    f"The gate {self._task.task_id!r} is mapped and {task_id!r} is not, so on_failure='branch' cannot "
                    "skip that task. Put the gate and both branches in one mapped task group, or use on_failure='fail'."
                )

    def _quarantine_task_id(self) -> str | None:
        """Return the full id of the quarantine task, which may be given without its group's prefix."""
        task = self._task
        given = self._policy.quarantine_task
        if given is None:
            return None
        in_group = task.task_group.child_id(given) if task.task_group else given
        for task_id in (in_group, given):
            if task_id in task.downstream_task_ids:
                return task_id
        raise InputError(f"The quarantine_task {given!r} must come directly after {task.task_id!r}.")
