"""The data of one evaluation: what is judged, and where its failed rows go."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.failures import explained
from airflow_glue_plus.catalog.partitions import list_partitions
from airflow_glue_plus.errors import needs_extra
from airflow_glue_plus.gates.audit.base import Audit
from airflow_glue_plus.gates.rows_file import RowsFile
from airflow_glue_plus.quality.gate import QualityGate

if TYPE_CHECKING:
    from airflow_glue_plus.catalog.catalog import Catalog


class GateData:
    """Opens each part when it is first asked for, so that a gate which needs neither makes no call for them.

    :param task_instance: Text that is the same in every try of the task instance, and in no other.
    """

    def __init__(
        self,
        aws: Aws,
        gate: QualityGate,
        task_instance: str,
        *,
        catalog: Callable[[], Catalog],
    ) -> None:
        self.catalog = catalog
        self.task_instance = task_instance
        self._aws = aws
        self._gate = gate

    @cached_property
    def audit(self) -> Audit | None:
        """The staged files or the branch, or None if the table itself is judged."""
        gate = self._gate
        if gate.location is not None:
            from airflow_glue_plus.gates.audit.staged_files import StagedFiles

            return StagedFiles(self._aws, self.catalog().table(gate.table), gate.location, gate.partition)
        if gate.branch is not None:
            with needs_extra("iceberg", "branch="):
                from airflow_glue_plus.gates.audit.branch import BranchAudit
            return BranchAudit(self.catalog().table(gate.table), gate.branch, gate.chosen_rows)
        return None

    @cached_property
    def rows_file(self) -> RowsFile | None:
        """Where the failed rows go, if they are kept."""
        gate = self._gate
        if gate.failed_rows is None:
            return None
        file = RowsFile(self._aws.s3, gate.failed_rows, gate.table, self.task_instance)
        file.check_outside(gate.location)
        table = self.catalog().table(gate.table)
        file.check_outside(table.location)
        if table.partition_keys:  # Published ones lie outside the table's folder.
            with explained(f"the partitions of {table.name}"):
                for partition in list_partitions(table):
                    file.check_outside(table.as_stored(partition).location)
        return file
