"""What the methods of a Spark DataFrame do to its columns.

``orders.groupBy("day").agg(F.sum("amount").alias("revenue"))`` gives a frame of two columns: ``day`` as it was, and
``revenue`` as an aggregation of ``amount``. ``orders.filter(F.col("paid"))`` gives the same frame, which is then known
to have a column ``paid``.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from airflow_glue_plus.lineage.frames.functions import follow_for_each_value, name_after_call
from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.sql.scripts import sql_expression
from airflow_glue_plus.lineage.values.columns import (
    as_column,
    as_columns,
    expressions_in,
    field_names,
    names_in,
    renamed_in_order,
    respelled,
    rows_of,
)
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame, FrameColumn
from airflow_glue_plus.lineage.values.holes import OWN_COLUMNS, UNDERSCORED_COLUMNS, has_hole, hole, is_known_text
from airflow_glue_plus.lineage.values.kinds import Builtin, ColumnNames, Handler, Instance, Items, Value, words
from airflow_glue_plus.lineage.values.operations import entries_of
from airflow_glue_plus.lineage.values.origins import AGGREGATION, LOST, RESPELLED
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unnamed import UnnamedColumns


def keep_columns(machine: Machine, frame: Frame, /, *args: Value, **kwargs: Value) -> Frame:
    """Return the frame as it is. The columns in the expressions given are now known to exist."""
    for expression in expressions_in([*args, *kwargs.values()]):
        frame.resolve(expression)
    return frame


def mention_columns(machine: Machine, frame: Frame, /, *args: Value, **kwargs: Value) -> Frame:
    """Do as ``keep_columns``, for a method whose strings are column names too."""
    for name in names_in(*args, kwargs.get("subset")):
        frame.resolve(ColumnExpression.named(name))
    return keep_columns(machine, frame, *args)


def column_names(frame: Frame) -> Items:
    """Return ``df.columns``."""
    if frame.unnamed:
        return ColumnNames(frame)
    return Items(column.name for column in frame.columns)


def _filter(machine: Machine, frame: Frame, condition: Value) -> Frame:
    if is_known_text(condition):
        condition = sql_expression(machine, condition)
    return keep_columns(machine, frame, condition)


def _fill_nulls(machine: Machine, frame: Frame, value: Value = None, subset: Value = None, **_: Value) -> Frame:
    return mention_columns(machine, frame, list(value) if isinstance(value, dict) else subset)


def _drop_nulls(machine: Machine, frame: Frame, how: Value = None, thresh: Value = None, subset: Value = None) -> Frame:
    return mention_columns(machine, frame, subset)


def null_functions(machine: Machine, frame: Frame) -> Instance:
    """Return ``df.na``."""

    def method(handler: Handler) -> Builtin:
        return Builtin(lambda args, kwargs: handler(machine, frame, *args, **kwargs))

    return Instance({"fill": method(_fill_nulls), "drop": method(_drop_nulls), "replace": method(keep_columns)})


def select(machine: Machine, frame: Frame, /, *columns: Value) -> Frame:
    chosen = as_columns(columns)
    result = frame.select(column for column in chosen if not has_hole(column.name or ""))
    unknown_names = [column.name for column in chosen if has_hole(column.name or "")]
    if not unknown_names:
        return result
    # Names taken from df.columns keep their columns, unless they were respelled on the way.
    if len(set(unknown_names)) == 1 and _is_made_of_own_name(unknown_names[0] or ""):
        others = respelled(frame.without(result.by_key), unknown_names[0])
    else:
        others = frame.untraced()
    selected = result.columns + others.columns
    return replace(result, columns=selected, unnamed=result.unnamed + others.unnamed, affixed=others.affixed)


def _is_made_of_own_name(name: str) -> bool:
    return hole(OWN_COLUMNS) in name or name == hole(UNDERSCORED_COLUMNS)


def _select_expressions(machine: Machine, frame: Frame, *expressions: Value) -> Frame:
    def parse(sql: Value) -> Value:
        return sql_expression(machine, sql) if isinstance(sql, str) else sql

    columns = []
    for given in expressions:
        items = given if isinstance(given, list | tuple) else [given]
        columns += [machine.map_choices(parse, item) for item in items]
    return select(machine, frame, *columns)


def _with_column(machine: Machine, frame: Frame, colName: Value, col: Value) -> Value:
    origins = frame.resolve(as_column(col))
    inputs = frame.inputs | {origin.dataset for origin in origins}

    def add(name: Value) -> Frame:
        if not is_known_text(name):
            return frame
        return replace(frame.with_column(name, origins), inputs=inputs)

    return machine.map_choices(add, colName)


def _with_columns(machine: Machine, frame: Frame, columns: Value) -> Frame:
    result = frame
    for name, column in entries_of(columns).items():
        if is_known_text(name):
            # Each expression sees the frame as it was, and not the columns added before it.
            result = result.with_column(name, frame.resolve(as_column(column)))
    return result


def rename_column(machine: Machine, frame: Frame, existing: Value, new: Value) -> Frame:
    if is_known_text(existing) and is_known_text(new):
        return frame.renamed({existing: new})
    if is_known_text(existing):
        return frame.without([existing])
    if existing is new:
        return frame
    if as_text(existing) != hole(OWN_COLUMNS):  # One column, of which it is not known which, and not each in turn.
        return frame if as_text(existing) == as_text(new) else _with_other_columns(frame)
    return respelled(frame, new)


def _with_other_columns(frame: Frame) -> Frame:
    """Return the frame with its named columns, but with nothing known of any others."""
    return replace(frame, unnamed=frame.untraced(RESPELLED).unnamed) if frame.unnamed else frame


def rename_columns(machine: Machine, frame: Frame, names: Value) -> Frame:
    known = {old: new for old, new in entries_of(names).items() if is_known_text(old) and is_known_text(new)}
    return frame.renamed(known)


def _drop(machine: Machine, frame: Frame, *columns: Value) -> Frame:
    frame = frame.without(names_in(*columns))
    for column in expressions_in(columns):
        frame = _drop_expression(frame, column)
    return frame


def _drop_expression(frame: Frame, dropped: ColumnExpression) -> Frame:
    """Return the frame without a column. After a join, ``right["id"]`` means the ``id`` of that side alone."""
    origins = frame.resolve(dropped)
    key = (dropped.name or "").lower()
    positions = [position for position, column in enumerate(frame.columns) if column.name.lower() == key]
    if not dropped.references:
        # In a self-join both have the same origins, and one must stay.
        positions = [position for position in positions if frame.columns[position].origins == origins][-1:]
    columns = tuple(column for position, column in enumerate(frame.columns) if position not in positions)

    datasets = {origin.dataset for origin in origins if origin.dataset.platform != LOST}
    unnamed = []
    for side in frame.unnamed:
        if not datasets or any(schema.dataset in datasets for schema in side.schemas):
            side = replace(side, hidden=side.hidden | {key})
        unnamed.append(side)
    return replace(frame, columns=columns, unnamed=tuple(unnamed))


def _join(machine: Machine, frame: Frame, other: Value, on: Value = None, how: Value = "inner") -> Frame:
    right = rows_of(other)
    keep_columns(machine, frame.join(right), on)
    return frame.join(right, names_in(on), as_text(how))


def union_by_name(machine: Machine, frame: Frame, other: Value, *_: Value, **__: Value) -> Frame:
    return frame.union(rows_of(other), by_name=True)


def _to_df(machine: Machine, frame: Frame, /, *names: Value, **_: Value) -> Frame:
    frame = replace(frame, flavor="spark")
    if len(names) == 1 and isinstance(names[0], list | tuple | Instance):  # An RDD's toDF takes a schema.
        names = tuple(field_names(names[0]))
    return renamed_in_order(frame, names) if names else frame


def _aggregate_column(function: str, column: str) -> ColumnExpression:
    """Return the column of ``agg({column: function})``."""
    if column == "*":
        return ColumnExpression(name_after_call(function, "1"))
    result = ColumnExpression.combining([ColumnExpression.named(column)], AGGREGATION)
    return replace(result, name=name_after_call(function, column))


def _aggregate(machine: Machine, frame: Frame, keys: Sequence[Value], columns: Sequence[Value]) -> Frame:
    if columns and isinstance(columns[0], dict):
        columns = [_aggregate_column(as_text(function), as_text(name)) for name, function in columns[0].items()]
    return select(machine, frame, *keys, *columns)


def _group_by(machine: Machine, frame: Frame, *keys: Value) -> Instance:
    """Return Spark's ``GroupedData``."""

    def agg(args: list[Value], kwargs: dict[str, Value]) -> Frame:
        return _aggregate(machine, frame, keys, args)

    def count(args: list[Value], kwargs: dict[str, Value]) -> Frame:
        return frame.select([*as_columns(keys), ColumnExpression("count")])

    def aggregate_each(function: str, args: list[Value], kwargs: dict[str, Value]) -> Frame:
        aggregates = [_aggregate_column(function, name) for name in names_in(*args)]
        return frame.select([*as_columns(keys), *aggregates])

    def apply_in_pandas(args: list[Value], kwargs: dict[str, Value]) -> Frame:
        follow_for_each_value(machine, [*args, *kwargs.values()])
        return frame.untraced()

    def pivot(args: list[Value], kwargs: dict[str, Value]) -> Instance:
        values = names_in(*args[1:], kwargs.get("values"))
        aggregate = Builtin(lambda aggregates, _: _pivot(frame, keys, values, aggregates))
        return Instance(dict.fromkeys(methods, aggregate))

    methods = {name: Builtin(partial(aggregate_each, name)) for name in ("sum", "avg", "mean", "min", "max")}
    methods |= {
        "agg": Builtin(agg),
        "count": Builtin(count),
        "pivot": Builtin(pivot),
        "applyInPandas": Builtin(apply_in_pandas),
    }
    return Instance(methods)


def _pivot(frame: Frame, keys: Sequence[Value], values: list[str], aggregates: list[Value]) -> Frame:
    """Return a column for each value. If the script doesn't list the values, the columns can't be named."""
    origins = frame.resolve(ColumnExpression.combining(as_columns(aggregates), AGGREGATION))
    result = frame.select(as_columns(keys))
    if not values:
        return replace(result, unnamed=(UnnamedColumns(struct=origins),))
    pivoted = tuple(FrameColumn(value, origins) for value in values)
    return replace(result, columns=result.columns + pivoted, unnamed=())


def _unpivot(
    machine: Machine, frame: Frame, ids: Value, values: Value, variableColumnName: Value, valueColumnName: Value
) -> Frame:
    variable = ColumnExpression(as_text(variableColumnName))
    value = replace(ColumnExpression.combining(as_columns([values])), name=as_text(valueColumnName))
    return frame.select([*as_columns([ids]), variable, value])


def register_view(machine: Machine, frame: Frame | None, name: Value) -> None:
    """Make the frame a temporary view. None drops the view."""

    def register(one_name: Value) -> None:
        machine.store(machine.views, as_text(one_name).strip("`").lower(), frame or MISSING)

    machine.map_choices(register, name)


def one_record(frame: Frame) -> Frame:
    """Return the record that stands for any of the frame's rows."""
    return replace(frame, flavor="record")


def one_dict(frame: Frame) -> Frame:
    """Return the same as a dict, as Glue's ``Map`` hands it to its function."""
    return replace(frame, flavor="dict")


def collect(machine: Machine, frame: Frame, /, *_: Value, **__: Value) -> Items:
    return Items([one_record(frame)], loose=True)


def _head(machine: Machine, frame: Frame, n: Value = None) -> Value:
    return collect(machine, frame) if n else one_record(frame)


def pass_to_function(machine: Machine, frame: Frame, func: Value, *args: Value, **kwargs: Value) -> Value:
    return machine.call(func, [frame, *args], kwargs)


_KEEP_COLUMNS = words(
    "cache persist unpersist checkpoint localCheckpoint coalesce limit offset distinct sample hint replace "
    "withWatermark observe sampleBy withMetadata dropDuplicatesWithinWatermark"
)
_MENTION_COLUMNS = words(
    "orderBy sort sortWithinPartitions repartition repartitionByRange dropDuplicates drop_duplicates"
)
_REGISTER_VIEW = words(
    "createOrReplaceTempView createTempView registerTempTable createGlobalTempView createOrReplaceGlobalTempView"
)
_KEEP_SOME_ROWS = words("subtract exceptAll except intersect intersectAll")

METHODS: dict[str, Handler] = {
    **dict.fromkeys(_KEEP_COLUMNS, keep_columns),
    **dict.fromkeys(_MENTION_COLUMNS, mention_columns),
    **dict.fromkeys(_REGISTER_VIEW, register_view),
    **dict.fromkeys(_KEEP_SOME_ROWS, lambda machine, frame, other: frame.depending_on(rows_of(other))),
    **dict.fromkeys(("filter", "where"), _filter),
    **dict.fromkeys(("groupBy", "groupby", "rollup", "cube"), _group_by),
    **dict.fromkeys(("union", "unionAll"), lambda machine, frame, other: frame.union(rows_of(other))),
    **dict.fromkeys(("join", "crossJoin"), _join),
    **dict.fromkeys(("alias", "as"), lambda machine, frame, alias: frame.aliased(as_text(alias))),
    **dict.fromkeys(("unpivot", "melt"), _unpivot),
    **dict.fromkeys(("toPandas", "pandas_api"), lambda machine, frame: replace(frame, flavor="pandas")),
    **dict.fromkeys(("collect", "toLocalIterator", "take"), collect),
    "head": _head,
    "first": lambda machine, frame: one_record(frame),
    "foreach": lambda machine, frame, f: machine.call(f, [one_record(frame)]),
    "foreachPartition": lambda machine, frame, f: machine.call(f, [collect(machine, frame)]),
    "unionByName": union_by_name,
    "dropna": _drop_nulls,
    "fillna": _fill_nulls,
    "select": select,
    "selectExpr": _select_expressions,
    "withColumn": _with_column,
    "withColumns": _with_columns,
    "withColumnRenamed": rename_column,
    "withColumnsRenamed": rename_columns,
    "drop": _drop,
    "toDF": _to_df,
    "agg": lambda machine, frame, *columns: _aggregate(machine, frame, (), columns),
    "transform": pass_to_function,
    "randomSplit": lambda machine, frame, weights, seed=None: Items(frame for _ in range(len(weights))),
}
