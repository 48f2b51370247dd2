"""What the names in a script's SQL refer to: temporary views first, then tables of the catalog or of a server.

The SQL may have holes, which no parser takes. ``SELECT * FROM raw_<hole>`` is parsed as ``... FROM raw_unknown_0_``,
and the name gets its hole back before it is looked up. So it is reported as unresolved, with the right reason.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from airflow_glue_plus.lineage.datasets.findings import Gap, Target
from airflow_glue_plus.lineage.datasets.spark_catalogs import catalog_options, spark_table
from airflow_glue_plus.lineage.datasets.targets import DatabaseServer, s3_target, with_location
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.sql.parsing import parse_statement
from airflow_glue_plus.lineage.values.frame import Frame, split_name
from airflow_glue_plus.lineage.values.holes import HOLE
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import data_in, reason_of

_STAND_IN = re.compile(r"unknown_(\d+)_", re.I)
_CHARACTERS_PER_STEP = 2


@dataclass(frozen=True)
class CatalogEngine:
    """An engine whose tables are those of the Glue Data Catalog."""

    name: Literal["spark", "athena"]
    #: The database of a table that is named without one, if the call gives it.
    database: str | None = None


SPARK = CatalogEngine("spark")


@dataclass
class SqlSession:
    """One piece of SQL being followed. Its methods take a table's name as the list of its dotted parts."""

    machine: Machine
    #: What runs the SQL.
    runner: CatalogEngine | DatabaseServer
    #: Staging tables that this very call has just written, with what was written.
    staged: Mapping[Target, Frame] = field(default_factory=dict)
    #: The rows whose values fill the placeholders.
    parameters: Frame | None = None
    #: The holes that were hidden, by the number in their stand-ins.
    holes: list[str] = field(default_factory=list)

    @property
    def engine(self) -> str:
        if isinstance(self.runner, CatalogEngine):
            return self.runner.name
        return self.runner.endpoint.platform

    def hide_holes(self, sql: str) -> str:
        """Return the SQL with a name that parses in place of each hole."""

        def stand_in(found: re.Match[str]) -> str:
            self.holes.append(found[0])
            return f"unknown_{len(self.holes) - 1}_"

        return HOLE.sub(stand_in, sql)

    def restore_holes(self, text: str) -> str:
        """Undo ``hide_holes`` in a piece of the SQL."""

        def original(found: re.Match[str]) -> str:
            number = int(found[1])
            return self.holes[number] if number < len(self.holes) else found[0]

        return _STAND_IN.sub(original, text)

    def name_parts(self, dotted_name: str) -> list[str]:
        return [self.restore_holes(part) for part in split_name(dotted_name)]

    def parse(self, statement: str) -> exp.Expr | None:
        self.machine.spend(len(statement) // _CHARACTERS_PER_STEP)
        return parse_statement(statement, self.engine)

    def view(self, parts: list[str]) -> Frame | None:
        """Return the rows of the temporary view or table of this name, if there is one."""
        found = self.machine.views.get(self._view_key(parts))
        if found is None:
            return None
        return data_in([found]) or Frame.opaque()

    def define_view(self, parts: list[str], frame: Frame) -> None:
        self.machine.store(self.machine.views, self._view_key(parts), frame)

    def _view_key(self, parts: list[str]) -> str:
        name = ".".join(parts).lower().removeprefix("global_temp.")
        # Spark can't see another engine's temporary tables, nor that engine Spark's views.
        return name if self.engine == "spark" else f"database:{name}"

    def target(self, parts: list[str]) -> Target | None:
        """Return the stored table of this name, or None for a system table."""
        if isinstance(self.runner, DatabaseServer):
            return self.runner.table(parts)
        if len(parts) == 1 and self.engine == "spark" and (reason := reason_of(*self.machine.views)):
            return Gap(f"the table may be a temporary view, whose name depends on {reason}")
        ways = self.machine.combinations([self.runner.database or self.machine.session["database"]])
        if len(ways) > 1 and len(parts) == 1:
            self.machine.findings.warn("The current database depends on a branch, and only one was followed in SQL.")
        catalogs = catalog_options(self.machine.session, self.machine.arguments)
        return spark_table(self.machine.findings, parts, as_text(ways[-1].values[0]), catalogs)

    def read(self, parts: list[str]) -> Frame:
        """Return the rows of a view or table, and record a table as an input."""
        if view := self.view(parts):
            return view
        target = self.target(parts)
        if target is None:
            return Frame.opaque()
        if target in self.staged:
            return self.staged[target]
        return self.machine.findings.read(target)

    def write(self, parts: list[str], frame: Frame | None, location: str | None = None) -> None:
        """Add rows to a temporary table, or record a stored one as an output, with its ``LOCATION`` if it has one."""
        if old_rows := self.view(parts):
            self.define_view(parts, old_rows.either(frame) if frame else old_rows)
            return
        target = self.target(parts)
        if target is None:
            return
        folder = s3_target(self.restore_holes(location)) if location else None
        self.machine.findings.write(with_location(target, folder) or target, frame)
        if folder and frame:
            self.machine.findings.write(folder, frame)
