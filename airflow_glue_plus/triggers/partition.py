"""Waits in the triggerer for a partition's data."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from airflow_glue_plus.aws.client.faults import CallError
from airflow_glue_plus.catalog.table import TableNotFoundError
from airflow_glue_plus.compat.triggers import BaseTrigger, TriggerEvent, decoded, in_thread
from airflow_glue_plus.errors import GluePlusError
from airflow_glue_plus.hooks.table import GlueTableHook
from airflow_glue_plus.stored import check_version

log = logging.getLogger(__name__)


def has_arrived(hook: GlueTableHook, table: str, partition_filter: str) -> bool:
    """Look once. An outage means not yet, and so does a missing table, which the first write may create."""
    try:
        return hook.catalog.has_data(table, partition_filter)
    except TableNotFoundError as error:
        log.warning("%s Looking again later.", error)
    except CallError as error:
        if not error.fault.transient:
            raise
        log.warning("%s Looking again later.", error)
    return False


class GluePartitionTrigger(BaseTrigger):
    """Fires when a table has data where a filter holds, or cannot be looked at. Only our sensor makes one.

    :param access: The hook's arguments, such as ``aws_conn_id`` and ``catalog_id``.
    :param poll_interval: Seconds between two looks.
    :param version: The format in which these arguments were stored.
    """

    def __init__(
        self, *, access: dict[str, Any], table: str, partition_filter: str, poll_interval: float, version: int = 1
    ) -> None:
        check_version("partition trigger", version)
        super().__init__()  # type: ignore[no-untyped-call]
        self.access = decoded(access)
        self.table = table
        self.partition_filter = partition_filter
        self.poll_interval = poll_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        fields = ("access", "table", "partition_filter", "poll_interval")
        return f"{__name__}.GluePartitionTrigger", {"version": 1, **{name: getattr(self, name) for name in fields}}

    def __repr__(self) -> str:
        # Without ``access``, whose botocore_config may hold a proxy's password.
        return f"<GluePartitionTrigger {self.table} {self.partition_filter!r}>"

    async def run(self) -> AsyncIterator[TriggerEvent]:
        look = partial(has_arrived, GlueTableHook(**self.access), self.table, self.partition_filter)
        try:
            is_there = False  # The worker has just looked.
            while not is_there:
                await asyncio.sleep(self.poll_interval)
                is_there = await in_thread(look)
        except GluePlusError as error:
            yield TriggerEvent({"version": 1, "error": str(error)})
        else:
            yield TriggerEvent({"version": 1})
