"""Records what each kind of parsed SQL statement writes.

``UPDATE shop.orders o SET city = c.city FROM shop.customers c WHERE ...`` reads ``shop.customers``, and writes a frame
with the one column ``city`` to ``shop.orders``. The old rows of the table that is changed are no input.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from airflow_glue_plus.lineage.datasets.findings import Gap
from airflow_glue_plus.lineage.datasets.layouts import TableLayout
from airflow_glue_plus.lineage.datasets.targets import FILE_FORMATS
from airflow_glue_plus.lineage.sql.queries import Ctes, QueryTracer
from airflow_glue_plus.lineage.sql.session import SqlSession
from airflow_glue_plus.lineage.values.frame import Frame, FrameColumn

#: How a table is made with another's columns and none of its rows, as Studio's Redshift staging tables are.
_NO_ROWS = re.compile(r" (WHERE (1 = [02]|0 = 1|FALSE)|LIMIT 0)$")
_LAKE_FORMAT = re.compile(r"(\b(USING|STORED AS) |'table_type'=')(iceberg|delta)\b", re.I)
_FORMAT_WITH_NAMES = re.compile(r"(\b(USING|STORED AS) |SERDE '[\w.]*)(parquet|orc|avro|json|iceberg|delta|hudi)", re.I)
#: What ``%s`` and its like are replaced by before parsing.
PLACEHOLDER_STAND_IN = "(NULL)"


class _Assignment(NamedTuple):
    column: exp.Expr
    value: exp.Expr


def follow_statement(session: SqlSession, statement: exp.Expr) -> Frame | None:
    """Record a statement's reads and writes, and return its rows if it is a query."""
    tracer = QueryTracer(session)
    if handler := _HANDLERS.get(type(statement)):
        handler(session, tracer, statement, tracer.ctes_of(statement, {}))
        return None
    frame = tracer.query(statement, {})
    if into := statement.args.get("into"):  # SELECT ... INTO
        _make_table(session, tracer.table_name(into.this), frame, temporary=bool(into.args.get("temporary")))
    return frame


def _table_of(target: exp.Expr) -> exp.Expr:
    """Return the ``t`` of ``t (a, b)``, which sqlglot calls a schema, or of a plain ``t``."""
    table: exp.Expr = target.this if isinstance(target, exp.Schema) else target
    return table


def _listed_columns(target: exp.Expr) -> list[str]:
    """Return the ``a`` and ``b`` of ``t (a, b)``, without any constraints."""
    if not isinstance(target, exp.Schema):
        return []
    return [item.name for item in target.expressions if isinstance(item, exp.Identifier | exp.Column | exp.ColumnDef)]


def _make_table(
    session: SqlSession, name: list[str], frame: Frame | None, temporary: bool, location: str | None = None
) -> None:
    if temporary or name[-1].startswith("#"):
        session.define_view(name, frame or Frame())
    else:
        session.write(name, frame, location)


def _insert(session: SqlSession, tracer: QueryTracer, insert: exp.Expr, ctes: Ctes) -> None:
    table = _table_of(insert.this)
    source = insert.expression
    frame = tracer.query(source, ctes) if isinstance(source, exp.Query) else None
    if isinstance(table, exp.Directory):
        session.write([session.restore_holes(table.name)], frame)
    if not isinstance(table, exp.Table):
        return
    name = tracer.table_name(table)
    columns = _listed_columns(insert.this) or table.alias_column_names
    if frame and columns:
        frame = frame.renamed_by_position(columns)
    elif session.parameters and isinstance(source, exp.Values):
        frame = _row_of_parameters(columns, source.expressions[0].expressions, session.parameters)
    elif frame and not insert.args.get("by_name"):  # Without a column list, the query's own names mean nothing.
        fixed = _static_partition_keys(insert)
        frame = frame.inserted_into(
            [column for column in _columns_of_table(session, name) if column.lower() not in fixed]
        )
    session.write(name, frame)


def _static_partition_keys(insert: exp.Expr) -> set[str]:
    """Return the ``day`` of ``PARTITION (day = 'monday', shop)``. The query has no column for it."""
    partition = insert.args.get("partition") or insert.this.find(exp.Partition)
    if not partition:
        return set()
    return {item.this.name.lower() for item in partition.expressions if isinstance(item, exp.EQ)}


def _columns_of_table(session: SqlSession, name: list[str]) -> list[str]:
    """Return the columns of a stored or temporary table in order. Empty if they are not known."""
    if view := session.view(name):
        return [] if view.unnamed else [column.name for column in view.columns]
    return session.machine.findings.columns_of(session.target(name))


def _row_of_parameters(columns: list[str], values: list[exp.Expr], parameters: Frame) -> Frame:
    """Return the row that ``VALUES`` makes from a statement's parameters. A lone placeholder is the whole row."""
    if len(values) > 1:
        columns = [name for name, value in zip(columns, values, strict=False) if _is_placeholder(value)]
    from_tuple = all(column.name.startswith("_") for column in parameters.columns)
    from_listed_columns = parameters.flavor != "spark" and not parameters.unnamed
    if len(columns) == len(parameters.columns) and (from_tuple or from_listed_columns):
        return parameters.renamed_by_position(columns)
    return Frame(inputs=parameters.inputs)


def _is_placeholder(value: exp.Expr) -> bool:
    return value.find(exp.Placeholder) is not None or value.sql() == PLACEHOLDER_STAND_IN


def _create(session: SqlSession, tracer: QueryTracer, create: exp.Expr, ctes: Ctes) -> None:
    """Follow CREATE TABLE, CREATE VIEW or Spark's CACHE TABLE."""
    table = _table_of(create.this)
    if not isinstance(table, exp.Table):
        return
    name = tracer.table_name(table)
    columns = _listed_columns(create.this)
    frame = None
    if isinstance(create.expression, exp.Query) and not _NO_ROWS.search(create.expression.sql(comments=False)):
        frame = tracer.query(create.expression, ctes)
    if frame and columns:
        frame = frame.renamed_by_position(columns)

    location = _location(create)
    is_cache = isinstance(create, exp.Cache)
    temporary = is_cache or create.find(exp.TemporaryProperty) is not None
    if temporary and location and not frame:  # A view over files.
        frame = session.read([session.restore_holes(location)])
    elif temporary and not frame and _is_over_connector(create):
        frame = session.machine.findings.read(Gap("a temporary view's connector is not followed in SQL"))
    elif temporary and columns and not frame:
        frame = Frame(tuple(map(FrameColumn, columns)))
    elif not (temporary or frame):
        session.machine.findings.layouts[session.target(name)] = _layout(create, columns)
    if frame or not is_cache:  # Without a query, CACHE TABLE makes nothing new.
        _make_table(session, name, frame, temporary, location)


def _is_over_connector(create: exp.Expr) -> bool:
    """Tell whether a view is made like ``USING jdbc OPTIONS (...)``."""
    source = create.find(exp.FileFormatProperty)
    return source is not None and source.name.lower() not in FILE_FORMATS


def _layout(create: exp.Expr, columns: list[str]) -> TableLayout:
    """Return the columns of a CREATE TABLE. Partition keys come last, except in an Iceberg or Delta table."""
    properties = create.args.get("properties")
    settings = properties.sql(dialect="spark") if properties else ""
    partitioned_by = create.find(exp.PartitionedByProperty)
    keys = []
    if partitioned_by and not _LAKE_FORMAT.search(settings):
        keys = _listed_columns(partitioned_by.this)
    lower_keys = {key.lower() for key in keys}
    in_files = [column for column in columns if column.lower() not in lower_keys]
    is_text = not _FORMAT_WITH_NAMES.search(settings)  # Hive's default too.
    return TableLayout(in_files, keys, is_text, if_not_exists=bool(create.args.get("exists")))


def _location(create: exp.Expr) -> str | None:
    for setting in create.find_all(exp.Property):
        if isinstance(setting, exp.LocationProperty):
            return setting.name
        if setting.name.lower() in ("path", "location", "external_location") and setting.text("value"):
            return setting.text("value")
    return None


def _old_rows(table: exp.Expr) -> Frame:
    """Return the table being changed. Its old values are no lineage, but must not be taken for another table's."""
    return Frame.opaque().aliased(table.alias_or_name)


def _set_clause(update: exp.Expr) -> list[_Assignment]:
    return [_Assignment(pair.this, pair.expression) for pair in update.expressions if isinstance(pair, exp.EQ)]


def _assigned_columns(tracer: QueryTracer, assignments: list[_Assignment], rows: Frame, ctes: Ctes) -> Frame:
    columns = []
    for column, value in assignments:
        name = tracer.namespace.restore_holes(column.name)
        columns.append(FrameColumn(name, tracer.origins(value, rows, ctes)))
    return Frame(tuple(columns))


def _merge(session: SqlSession, tracer: QueryTracer, merge: exp.Expr, ctes: Ctes) -> None:
    table = merge.this.this if isinstance(merge.this, exp.Alias) else merge.this
    source = tracer.from_item(merge.args["using"], ctes)
    matched_rows = source.join(_old_rows(table))
    if condition := merge.args.get("on"):
        tracer.origins(condition, matched_rows, ctes)
    written = Frame(inputs=source.inputs)
    whens = merge.args["whens"].expressions if merge.args.get("whens") else ()
    for when in whens:
        action = when.args["then"]
        if isinstance(action, exp.Update) and _set_clause(action):
            written = written.either(_assigned_columns(tracer, _set_clause(action), matched_rows, ctes))
        elif isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
            values = action.expression.expressions
            has_list = isinstance(action.this, exp.Tuple)
            columns = action.this.expressions if has_list else values
            assignments = [_Assignment(*pair) for pair in zip(columns, values, strict=False)]
            row = _assigned_columns(tracer, assignments, source, ctes).depending_on(source)
            if not has_list:
                row = row.inserted_into(_columns_of_table(session, tracer.table_name(table)))
            written = written.either(row)
        elif isinstance(action, exp.Update | exp.Insert):  # UPDATE SET * or INSERT *
            written = written.either(source)
    session.write(tracer.table_name(table), written)


def _update_or_delete(session: SqlSession, tracer: QueryTracer, statement: exp.Expr, ctes: Ctes) -> None:
    table = statement.this
    if not table and statement.args.get("tables"):  # DELETE t, without FROM
        table = statement.args["tables"][0]
    if not isinstance(table, exp.Table):
        return
    if from_clause := statement.args.get("from_"):
        from_items = [from_clause.this]
    else:
        from_items = list(statement.args.get("using") or ())
    table = _table_behind_alias(table, from_items)

    rows = tracer.with_joins(_old_rows(table), table, ctes)
    for item in from_items:
        if item is not table:
            rows = rows.join(tracer.from_item(item, ctes))
    if where := statement.args.get("where"):
        tracer.origins(where, rows, ctes)
    written = _assigned_columns(tracer, _set_clause(statement), rows, ctes)
    session.write(tracer.table_name(table), replace(written, inputs=rows.inputs | tracer.subquery_inputs))


def _table_behind_alias(target: exp.Table, from_items: list[exp.Expr]) -> exp.Table:
    """Return the table that is changed. SQL Server names it by an alias: ``UPDATE o SET ... FROM orders o``."""
    for item in from_items:
        for table in item.find_all(exp.Table):
            if table.alias and table.alias == target.name:
                return table
    return target


def _truncate(session: SqlSession, tracer: QueryTracer, truncate: exp.Expr, ctes: Ctes) -> None:
    for table in truncate.expressions:
        session.write(tracer.table_name(table), None)


_HANDLERS: dict[type, Callable[[SqlSession, QueryTracer, exp.Expr, Ctes], None]] = {
    exp.Insert: _insert,
    exp.Create: _create,
    exp.Cache: _create,
    exp.Merge: _merge,
    exp.Update: _update_or_delete,
    exp.Delete: _update_or_delete,
    exp.TruncateTable: _truncate,
}
