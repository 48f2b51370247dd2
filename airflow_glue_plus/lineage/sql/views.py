"""The lineage of a catalog view, from its query. It is traced by the same code as a script's SQL.

A view ``shop.big`` with the column ``who`` and the query ``SELECT customer FROM orders WHERE amount > 9`` reads
``shop.orders``, and has one edge, from ``customer`` to ``who``.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from airflow_glue_plus.lineage.datasets.findings import Gap, Schemas
from airflow_glue_plus.lineage.datasets.targets import catalog_table
from airflow_glue_plus.lineage.model import ColumnEdge, Dataset, Lineage, Notice
from airflow_glue_plus.lineage.sql.parsing import parse_statement
from airflow_glue_plus.lineage.sql.queries import QueryTracer
from airflow_glue_plus.lineage.values.frame import Frame, FrameColumn
from airflow_glue_plus.lineage.values.origins import DERIVATION_NAMES, IDENTITY, TRANSFORMATION, ColumnOrigin

MAX_VIEW_SQL_LENGTH = 500_000

#: The names under which Athena and Spark know the Glue Data Catalog itself.
_GLUE_CATALOGS = ("awsdatacatalog", "spark_catalog", "hive")


class _UnreadableQuery(Exception):
    """The view's query is not one whose tables can be named."""


@dataclass
class _CatalogTables:
    """The ``TableNamespace`` of a view: tables of the Glue Data Catalog, which keeps all names in lower case."""

    engine: str
    database: str
    schemas: Schemas
    #: The tables that have been read.
    frames: dict[Dataset, Frame] = field(default_factory=dict)

    def read(self, parts: list[str]) -> Frame:
        if len(parts) > 2 and parts[0].lower() not in _GLUE_CATALOGS:
            raise _UnreadableQuery  # A federated source, whose name in Glue would be a guess.
        table = catalog_table(parts, self.database, {})
        if table is None:
            return Frame.opaque()
        if isinstance(table, Gap):
            raise _UnreadableQuery
        if table.platform == "glue":
            table = replace(table, name=table.name.lower())
        if table not in self.frames:
            self.frames[table] = Frame.of_dataset(table, self.schemas(table))
        return self.frames[table]

    def restore_holes(self, text: str) -> str:
        return text  # A view's query is known in full.


def trace_view(
    view: Dataset, names: Sequence[str], sql: str, *, dialect: str, database: str, schemas: Schemas
) -> Lineage:
    """Return the tables and columns that a view reads. A query that can't be read gives only a warning.

    :param names: The columns that the catalog lists for the view.
    :param dialect: ``trino`` or ``spark``.
    :param database: The database of a table that is named without one.
    :param schemas: Gives the column names of a table, or None.
    """
    tables = _CatalogTables(dialect, database, schemas)
    try:
        # The catalog nearly always has the schemas, so little is lost by assuming nothing without them.
        tracer = QueryTracer(tables, assume_same_names=False)
        frame = tracer.query(_parse_query(sql, dialect), {})
    except (_UnreadableQuery, RecursionError):
        warning = Notice(0, f"The query of the view {view.name} could not be read in full.")
        return Lineage(outputs=(view,), warnings=(warning,))
    # A view may rename its columns, which the catalog then lists in the query's order.
    if names and len(names) == len(frame.columns):
        columns = [FrameColumn(name, column.origins) for name, column in zip(names, frame.columns, strict=True)]
    else:
        columns = [FrameColumn(name.lower(), origins) for name, origins in frame.known_columns() if name]
    return Lineage(tuple(sorted(tables.frames)), (view,), _edges(view, columns, tables))


def _parse_query(sql: str, dialect: str) -> exp.Query:
    if len(sql) > MAX_VIEW_SQL_LENGTH:
        raise _UnreadableQuery
    query = parse_statement(sql, dialect)
    if not isinstance(query, exp.Query):
        raise _UnreadableQuery
    return query


def _edges(view: Dataset, columns: list[FrameColumn], tables: _CatalogTables) -> tuple[ColumnEdge, ...]:
    derivations: dict[ColumnEdge, int] = {}
    for column in columns:
        for origin in column.origins:
            if origin.dataset not in tables.frames:  # It was lost.
                continue
            source = _whole_column(origin, tables.frames[origin.dataset])
            edge = ColumnEdge(view, column.name, source.dataset, source.column.lower())
            derivations[edge] = max(derivations.get(edge, IDENTITY), source.derivation)
    return tuple(replace(edge, derivation=DERIVATION_NAMES[derivations[edge]]) for edge in sorted(derivations))


def _whole_column(origin: ColumnOrigin, table: Frame) -> ColumnOrigin:
    """Return ``address`` for the field ``address.city``, so that the edge starts at a column of the catalog."""
    if table.is_known_to_have(origin.column.lower()):
        return origin
    struct = origin.column.partition(".")[0]
    return ColumnOrigin(origin.dataset, struct, max(origin.derivation, TRANSFORMATION))
