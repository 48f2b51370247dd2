"""Wait for a partition's data."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.compat.sdk import AirflowFailException, PokeReturnValue
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.hooks.table import GlueTableHook
from airflow_glue_plus.options.descriptions import is_blank, is_pending
from airflow_glue_plus.sensors.base import GlueBaseSensor
from airflow_glue_plus.work import WatchesPartition, as_text

if TYPE_CHECKING:
    from airflow_glue_plus.compat.sdk import Context
    from airflow_glue_plus.compat.triggers import BaseTrigger


class _HopelessWaitError(InputError, AirflowFailException):
    """A mistake in the sensor's options. Airflow does not retry it, as looking again cannot change it."""


class GluePartitionSensor(GlueBaseSensor):
    """Wait until a table has data where a filter holds. A partition that is registered but empty does not count.

    It serves Hive's partitions, projected ones, Iceberg and Delta. It needs the ``tables`` extra, and that of the
    table's format. ``poke_interval`` also applies when it is deferred.

    :param table: ``database.table``. The sensor also waits for the table to be created. (templated)
    :param partition_filter: A SQL condition on the partition keys or, in Iceberg and Delta, on any column. (templated)
    :param catalog_id: The account of the catalog, if not the caller's. (templated)
    """

    template_fields: Sequence[str] = ("table", "partition_filter", "catalog_id", *GlueBaseSensor.template_fields)
    template_fields_renderers = {"partition_filter": "sql"}  # noqa: RUF012

    def __init__(self, *, table: str, partition_filter: str, catalog_id: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.partition_filter = partition_filter
        self.catalog_id = catalog_id
        self._check_options()

    def glue_work(self) -> WatchesPartition:
        """Say which table this task looks at."""
        return WatchesPartition(as_text(self.table), as_text(self.catalog_id))

    def poke(self, context: Context) -> PokeReturnValue:
        from airflow_glue_plus.triggers.partition import has_arrived

        try:
            self._check_options()
            is_there = has_arrived(self._hook, self.table, self.partition_filter)
        except InputError as error:
            raise _HopelessWaitError(str(error)) from error
        self.log.info("%s has %s where %s.", self.table, "data" if is_there else "no data yet", self.partition_filter)
        return PokeReturnValue(is_there)

    def _trigger(self, context: Context) -> BaseTrigger:
        from airflow_glue_plus.triggers.partition import GluePartitionTrigger

        return GluePartitionTrigger(
            access=self._table_access,
            table=self.table,
            partition_filter=self.partition_filter,
            poll_interval=self.poke_interval,
        )

    @property
    def _table_access(self) -> dict[str, Any]:
        return {**self._access, "catalog_id": None if is_blank(self.catalog_id) else str(self.catalog_id)}

    @cached_property
    def _hook(self) -> GlueTableHook:
        return GlueTableHook(**self._table_access)

    def _check_options(self) -> None:
        if not is_pending(self.table) and "." not in str(self.table).strip("."):
            raise InputError(f"Task {self.task_id!r}: write the table as 'database.table', not {self.table!r}.")
        condition = self.partition_filter
        # Without a condition, any older data would end the wait.
        if not is_pending(condition) and (not isinstance(condition, str) or is_blank(condition.strip())):
            raise InputError(f"Task {self.task_id!r}: partition_filter must be a SQL condition, not {condition!r}.")
