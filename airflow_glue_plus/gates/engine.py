"""What the two engines of a gate have in common: a ``QualityGate`` goes in, and a judged ``Report`` comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.quality.results import table_url
from airflow_glue_plus.aws.quality.rulesets import Rulesets
from airflow_glue_plus.dqdl import Ruleset
from airflow_glue_plus.gates.gate_data import GateData
from airflow_glue_plus.quality.gate import QualityGate, to_score
from airflow_glue_plus.quality.policy import judge
from airflow_glue_plus.quality.report import Report


class GateOwner(NamedTuple):
    """The task that runs a gate. What an engine stores is named after it."""

    dag_id: str
    task_id: str
    settings: str = ""
    """The hash of its Airflow's settings, which is recorded with a ruleset."""


class GateEngine(ABC):
    """One evaluation of a gate whose templates have been rendered."""

    def __init__(self, aws: Aws, gate: QualityGate, owner: GateOwner, data: GateData) -> None:
        self._aws = aws
        self._gate = gate
        self._owner = owner
        self._data = data
        self._rulesets = Rulesets(aws, gate.catalog_id)

    @abstractmethod
    def report(self) -> Report:
        """Return the result of each rule, and the verdict on them."""

    def keep(self, report: Report) -> None:  # noqa: B027
        """Store the final report under ``results_prefix``, if the engine has not had Glue store its own there."""

    @property
    def console_url(self) -> str:
        """The table's page in the Glue console."""
        return table_url(self._aws, self._gate.table, self._gate.catalog_id)

    def _judged(self, report: Report) -> Report:
        """Add what was judged, the link and the verdict. A report without results is an ERROR that already says why."""
        gate = self._gate
        about = {"table": gate.table, "partition_filter": gate.chosen_rows, "partition": dict(gate.partition)}
        report = report.model_copy(update={**about, "console_url": self.console_url})
        if report.results:
            report = judge(report, to_score(gate.min_score))
        rows_file = self._data.rows_file
        if rows_file and report.failed_rows and not report.failed_rows.kept:
            rows_file.remove()
        return report


def stored_ruleset(gate: QualityGate, rulesets: Rulesets) -> Ruleset | None:
    """Fetch the ruleset in Glue that a gate starts from, if any. ``gate.ruleset()`` adds the gate's own rules to it."""
    if not gate.stored_ruleset_name:
        return None
    return rulesets.get(gate.stored_ruleset_name).parsed()
