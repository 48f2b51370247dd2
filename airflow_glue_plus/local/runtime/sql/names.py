"""Table names as scripts write them: ``[catalog.][database.]table``, and for Iceberg perhaps ``.branch_audit``.

Every catalog leads to the Glue catalog, if the job is set up for that. ``job_setup`` has the rules.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from pyspark.errors import AnalysisException

from airflow_glue_plus.errors import InputError

from .. import job_setup
from ..data import frames
from ..data.tables import ScriptTable
from ..hooks import unhooked
from ..run import unsupported

PATTERN = r"(?:`(?:[^`]|``)+`|\w+)(?:\s*\.\s*(?:`(?:[^`]|``)+`|\w+))*"
# What Iceberg takes after a table's name to mean one of its branches, tags or snapshots.
SELECTOR = re.compile(r"(branch|tag|snapshot_id|at_timestamp)_(.+)")


class DatabaseName(NamedTuple):
    catalog: str
    database: str


_used: list[DatabaseName] = []  # what USE has named; the last is the current one


class TableName(NamedTuple):
    catalog: str
    database: str
    table: str
    selector: str | None = None

    def __str__(self) -> str:
        return f"{self.database}.{self.table}"

    def find(self) -> ScriptTable | None:
        """Return the table, or None if there is none. Raises if the job is not set up to see it."""
        table = ScriptTable.find(self.database, self.table)
        if table is None:
            # Spark has the database "default" in any job, and scripts look there for views that they may have made.
            if (self.catalog, self.database) != (job_setup.SESSION_CATALOG, "default"):
                job_setup.require_catalog(self.catalog)
            return None
        job_setup.require_table(self.catalog, table.name, table.lake_format)
        if self.selector and table.lake_format != "iceberg":
            raise InputError(f"{self} is no Iceberg table, so it has no {self.selector}.")
        table.selector = self.selector
        return table

    def get(self) -> ScriptTable:
        table = self.find()
        if table is None:
            raise AnalysisException(
                f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {self} cannot be found in the Glue catalog."
            )
        return table


def parts(text: str) -> list[str]:
    """Split a name at its dots, and take the backticks off its parts."""
    return [plain or quoted.replace("``", "`") for quoted, plain in re.findall(r"`((?:[^`]|``)+)`|([^.\s]+)", text)]


def resolve(text: str) -> TableName:
    """Return the catalog, the database and the table that a name means. It must mean the whole table."""
    name = resolve_with_selector(text)
    if name.selector:
        raise InputError(f"Name the table {name} itself here, and not its {name.selector}.")
    return name


def resolve_with_selector(text: str) -> TableName:
    """As ``resolve``, for a read or write of rows, where the name may end in a branch, a tag or a snapshot."""
    steps = parts(text)
    selector = None
    goes_past_table = len(steps) > 3 or (len(steps) == 3 and not job_setup.is_catalog(steps[0]))
    if goes_past_table and SELECTOR.fullmatch(steps[-1]):
        selector = steps.pop()
    if len(steps) > 3:
        raise unsupported(f"the metadata table {text}")
    *namespace, table = steps
    return TableName(*_database_of(namespace), table.lower(), selector)


def resolve_database(text: str | None) -> DatabaseName:
    """Return the database that a name means, or the current one for none. Raises if the job cannot see its catalog."""
    name = _database_of(parts(text or ""))
    job_setup.require_catalog(name.catalog)
    return name


def _database_of(steps: list[str]) -> DatabaseName:
    if not steps:
        return current_database()
    if len(steps) > 1:
        catalog, database = steps[0], steps[-1]
    elif job_setup.is_catalog(steps[0]):
        catalog, database = steps[0], "default"
    else:
        catalog, database = current_database().catalog, steps[0]
    if catalog.lower() == job_setup.SESSION_CATALOG:  # Other catalogs' names have their letter case.
        catalog = job_setup.SESSION_CATALOG
    return DatabaseName(catalog, database.lower())


def is_temporary(text: str) -> bool:
    """Tell whether the name is one of the session's own views."""
    steps = parts(text)
    if len(steps) > 1:
        return steps[0].lower() == "global_temp"
    try:
        with unhooked():
            return frames.session().table(frames.quoted(steps[0])).schema is not None
    except AnalysisException:
        return False


def current_database() -> DatabaseName:
    if _used:
        return _used[-1]
    return DatabaseName(job_setup.default_catalog(), "default")


def use(database: DatabaseName) -> None:
    _used.append(database)
