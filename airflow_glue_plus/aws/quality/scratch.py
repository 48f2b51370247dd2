"""The catalog tables that exist only for one evaluation in Glue, which reads and writes nothing but tables."""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.faults import CallError

log = logging.getLogger(__name__)

PREFIX = "glue_plus_tmp_"
#: Glue ends any run after seven days, so a table that is older was left by a task that died with no retry.
ABANDONED_AFTER = timedelta(days=8)
_NAME = re.compile(rf"{PREFIX}[0-9a-f]{{20}}_(files|rows)")


def task_hash(task_instance: str) -> str:
    """Return a name that is the same in every try of a task instance, and that any name in Glue or S3 may hold."""
    return hashlib.sha256(task_instance.encode()).hexdigest()[:20]


class ScratchTables:
    """Those of one task instance. Their names follow from it, so each try can remove what an earlier one left."""

    def __init__(self, aws: Aws, database: str, catalog_id: str | None, task_instance: str) -> None:
        self._aws = aws
        self.database = database.lower()
        self.scope: dict[str, Any] = {"CatalogId": catalog_id} if catalog_id else {}
        #: The table that shows Glue the staged files.
        self.files = f"{PREFIX}{task_hash(task_instance)}_files"
        #: The table to which Glue writes the rows that failed.
        self.rows = f"{PREFIX}{task_hash(task_instance)}_rows"

    def drop(self, name: str) -> None:
        """Delete a table's entry, if it has one. No file is touched."""
        _drop(self._aws, {"DatabaseName": self.database, "TableName": name, **self.scope})

    def drop_abandoned(self) -> None:
        """Delete the database's scratch tables that no evaluation can still need."""
        oldest = self._aws.clock.now() - ABANDONED_AFTER.total_seconds()
        request = {"DatabaseName": self.database, "Expression": f"{PREFIX}.*", **self.scope}
        try:
            for table in list(self._aws.listed("get_tables", "TableList", f"database {self.database!r}", **request)):
                if "CreateTime" in table and table["CreateTime"].timestamp() < oldest:
                    self.drop(table["Name"])
        except CallError as error:
            log.warning("Could not look for temporary tables that other tasks left. %s", error)


def drop_those_of(aws: Aws, run: Mapping[str, Any]) -> None:
    """Delete the scratch tables that an evaluation names. A triggerer that stops one knows nothing else of its task."""
    row_results = run.get("AdditionalRunOptions", {}).get("RowLevelResults", {})
    for address in (run.get("DataSource", {}).get("GlueTable"), row_results.get("CatalogTableConfig")):
        if address:
            _drop(aws, address)


def _drop(aws: Aws, address: Mapping[str, Any]) -> None:
    name = address.get("TableName", "")
    if not _NAME.fullmatch(name):
        return
    request = {"DatabaseName": address["DatabaseName"], "Name": name}
    if address.get("CatalogId"):
        request["CatalogId"] = address["CatalogId"]
    aws.find(lambda: aws.glue.delete_table(**request), f"temporary table '{address['DatabaseName']}.{name}'")
