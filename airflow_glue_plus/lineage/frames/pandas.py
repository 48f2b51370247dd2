"""What the methods of a pandas DataFrame, and of a single record, do to its columns.

``orders.groupby("day").agg(revenue=("amount", "sum"))`` gives a frame of two columns: ``day``, and ``revenue`` as an
aggregation of ``amount``. The index is not modelled, so its columns count as ordinary ones.
"""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from airflow_glue_plus.lineage.frames import spark
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.columns import (
    assign_column,
    assign_columns,
    column_of,
    names_in,
    record_items,
    renamed_in_order,
    respelled,
    rows_of,
    subscript_frame,
)
from airflow_glue_plus.lineage.values.frame import Affixed, ColumnExpression, Frame, FrameColumn
from airflow_glue_plus.lineage.values.holes import is_known_text
from airflow_glue_plus.lineage.values.kinds import Builtin, Function, Handler, Instance, Items, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import elements
from airflow_glue_plus.lineage.values.origins import AGGREGATION, Origins, derived
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unnamed import UnnamedColumns

_ALONG_COLUMNS = (1, "columns")
_GROUP_AGGREGATES = words("sum mean min max count median std nunique first last")
#: Methods of a group that give a value for each row.
_GROUP_TRANSFORMS = words("transform shift cumsum rank diff pct_change")


def _rename(machine: Machine, frame: Frame, mapper: Value = None, columns: Value = None, **_: Value) -> Frame:
    renaming = columns or mapper
    if not isinstance(renaming, dict):  # A function, such as str.lower.
        return renamed_in_order(frame, [machine.call(renaming, [name]) for name in spark.column_names(frame)])
    for old, new in renaming.items():
        if not is_known_text(old):
            frame = respelled(frame, new)
    return spark.rename_columns(machine, frame, renaming)


def _renamed_all(frame: Frame, prefix: str, suffix: str) -> Frame:
    return renamed_in_order(frame, [prefix + as_text(name) + suffix for name in spark.column_names(frame)])


def _drop(
    machine: Machine, frame: Frame, labels: Value = None, axis: Value = 0, columns: Value = None, **_: Value
) -> Frame:
    return frame.without(names_in(labels if axis in _ALONG_COLUMNS else columns))


def merge(
    machine: Machine,
    frame: Frame,
    right: Value,
    how: Value = "inner",
    on: Value = None,
    *,
    left_on: Value = None,
    right_on: Value = None,
    suffixes: Value = ("_x", "_y"),
    **options: Value,
) -> Frame:
    other = rows_of(right)
    # The keys show which side has which columns.
    for name in names_in(left_on):
        frame.find(name)
    for name in names_in(right_on):
        other.find(name)
    keys = names_in(on)
    keys += [left for left, right in zip(names_in(left_on), names_in(right_on), strict=False) if left == right]
    if on is None and left_on is None and right_on is None and not options.keys() & {"left_index", "right_index"}:
        # The columns that both sides have are the keys, so none gets a suffix.
        return replace(frame.join(other, _shared_names(frame, other), as_text(how)), flavor="pandas")
    return _join_with_suffixes(frame, other, keys, as_text(how), suffixes)


def _join(
    machine: Machine,
    frame: Frame,
    other: Value,
    on: Value = None,
    how: Value = "left",
    lsuffix: Value = "",
    rsuffix: Value = "",
    **_: Value,
) -> Frame:
    """Follow ``join``, which matches the index of the other side. Being an index, that is not among its columns."""
    right = rows_of(other)
    return _join_with_suffixes(frame, right, names_in(on), as_text(how), (lsuffix, rsuffix))


def _shared_names(left: Frame, right: Frame) -> list[str]:
    return [column.name for column in left.known_columns() if right.is_known_to_have(column.name.lower())]


def _join_with_suffixes(left: Frame, right: Frame, keys: list[str], how: str, suffixes: Value) -> Frame:
    """Join two frames. Each column that both have, and that is no key, gets its side's suffix."""
    left_suffix, right_suffix = (as_text(suffix or "") for suffix in suffixes)
    lower_keys = {key.lower() for key in keys}
    shared = [name for name in _shared_names(left, right) if name.lower() not in lower_keys]
    left = left.renamed({name: name + left_suffix for name in shared})
    right = right.renamed({name: name + right_suffix for name in shared})
    joined = left.join(right, keys, how)
    # Which further columns both have shows only when the script uses one under its suffix.
    left, right = (replace(side.without(keys), affixed=()) for side in (left, right))
    sides = (Affixed("", left_suffix, left, right), Affixed("", right_suffix, right, left))
    affixed = [side for side in sides if side.suffix and joined.unnamed]
    return replace(joined, flavor="pandas", affixed=(*joined.affixed, *affixed))


def concat(frames: Value, axis: Value = 0) -> Frame:
    parts = [rows_of(frame) for frame in elements(frames)] or [Frame()]
    # Unlike a union, concat takes frames with different columns.
    combined = reduce(Frame.join, parts) if axis in _ALONG_COLUMNS else reduce(Frame.either, parts)
    return replace(combined, flavor="pandas")


def _assign(machine: Machine, frame: Frame, /, **columns: Value) -> Frame:
    for name, value in columns.items():
        if isinstance(value, Function):
            value = machine.call(value, [frame])
        frame = assign_column(frame, name, value)
    return frame


def _apply(machine: Machine, frame: Frame, func: Value, axis: Value = 0, **_: Value) -> Value:
    if axis in _ALONG_COLUMNS:
        return machine.call(func, [spark.one_record(frame)])
    return frame


def _group_by(machine: Machine, frame: Frame, by: Value = None, *_: Value, **__: Value) -> Instance:
    return _grouped(frame, names_in(by), selection=None)


def _grouped(frame: Frame, keys: list[str], selection: Value) -> Instance:
    """Return what ``frame.groupby(keys)`` gives, or with a selection, ``frame.groupby(keys)[selection]``."""

    def aggregate_selection(args: list[Value], kwargs: dict[str, Value]) -> Frame:
        return _aggregated(frame, keys, {name: name for name in names_in(selection)})

    def agg(args: list[Value], kwargs: dict[str, Value]) -> Frame:
        if args and isinstance(args[0], dict):  # agg({"amount": "sum"})
            return _aggregated(frame, keys, {name: name for name in names_in(list(args[0]))})
        if kwargs:  # agg(revenue=("amount", "sum")), or agg(revenue="sum") of the selection
            sources = {name: how[0] if isinstance(how, tuple) else selection for name, how in kwargs.items()}
            return _aggregated(frame, keys, sources)
        return aggregate_selection(args, kwargs)

    def transform(args: list[Value], kwargs: dict[str, Value]) -> ColumnExpression:
        operands = [column_of(frame, name) for name in names_in(selection, keys)]
        return ColumnExpression.combining(operands, AGGREGATION)

    def size(args: list[Value], kwargs: dict[str, Value]) -> Frame:
        return replace(_aggregated(frame, keys, {}), unnamed=())

    return Instance(
        {
            **dict.fromkeys(_GROUP_AGGREGATES, Builtin(aggregate_selection)),
            **dict.fromkeys(_GROUP_TRANSFORMS, Builtin(transform)),
            **dict.fromkeys(("agg", "aggregate"), Builtin(agg)),
            "size": Builtin(size),
            "__getitem__": Builtin(lambda args, _: _grouped(frame, keys, selection=args[0])),
        }
    )


def _aggregated(frame: Frame, keys: list[str], sources: dict[str, Value]) -> Frame:
    """Return the keys and the aggregates. ``sources`` has the name of each aggregate, with its column's."""
    columns = [FrameColumn(name, frame.find(name)) for name in keys]
    aggregates = [
        FrameColumn(name, derived(frame.find(source), AGGREGATION))
        for name, source in sources.items()
        if is_known_text(source)
    ]
    unnamed = () if aggregates else Frame.opaque().unnamed
    return replace(frame, columns=(*columns, *aggregates), unnamed=unnamed)


def _melt(
    machine: Machine,
    frame: Frame,
    id_vars: Value = None,
    value_vars: Value = None,
    *,
    var_name: Value = "variable",
    value_name: Value = "value",
    **_: Value,
) -> Frame:
    values = ColumnExpression.combining([column_of(frame, name) for name in names_in(value_vars)])
    ids = subscript_frame(frame, names_in(id_vars))
    return assign_columns(ids, {var_name: None, value_name: values})


def _pivot(machine: Machine, frame: Frame, /, *, index: Value = None, values: Value = None, **_: Value) -> Frame:
    origins: Origins = frozenset()
    for name in names_in(values):
        origins |= derived(frame.find(name), AGGREGATION)
    keys = frame.select(column_of(frame, name) for name in names_in(index))
    return replace(keys, unnamed=(UnnamedColumns(struct=origins),))


def _reset_index(machine: Machine, frame: Frame, /, *_: Value, name: Value = None, **__: Value) -> Frame:
    """Follow ``reset_index``. With a name, the frame is a grouped series, and its values get that name."""
    if not is_known_text(name):
        return frame
    if frame.columns and any(origin.derivation == AGGREGATION for origin in frame.columns[-1].origins):
        return frame.renamed({frame.columns[-1].name: name})
    return frame.with_column(name, frozenset())  # The counts of size().


def _iterrows(machine: Machine, frame: Frame) -> Items:
    index = Unknown()
    return Items([(index, spark.one_record(frame))], loose=True)


def _to_dict(machine: Machine, frame: Frame, orient: Value = None) -> Value:
    return Items([spark.one_dict(frame)], loose=True) if orient == "records" else frame.untraced()


def _get(machine: Machine, frame: Frame, key: Value, default: Value = None) -> Value:
    return subscript_frame(frame, key)


def _as_dict(machine: Machine, frame: Frame, *_: Value, **__: Value) -> Value:
    return spark.one_dict(frame)


def _items(machine: Machine, frame: Frame) -> Value:
    return record_items(frame)


def _keys(machine: Machine, frame: Frame) -> Value:
    return elements(spark.one_dict(frame))


_KEEP_COLUMNS = words(
    "copy head tail sample astype fillna replace round set_index sort_index query where mask convert_dtypes "
    "infer_objects applymap map ffill bfill clip explode reindex to_frame interpolate nlargest nsmallest"
)

METHODS: dict[str, Handler] = {
    **dict.fromkeys(_KEEP_COLUMNS, spark.keep_columns),
    **dict.fromkeys(("dropna", "drop_duplicates", "sort_values"), spark.mention_columns),
    "merge": merge,
    "join": _join,
    "add_prefix": lambda machine, frame, prefix, **_: _renamed_all(frame, as_text(prefix), ""),
    "add_suffix": lambda machine, frame, suffix, **_: _renamed_all(frame, "", as_text(suffix)),
    **dict.fromkeys(("pivot", "pivot_table"), _pivot),
    "iterrows": _iterrows,
    "itertuples": spark.collect,
    "melt": _melt,
    "insert": lambda machine, frame, loc, column, value, **_: assign_column(frame, column, value),
    "filter": lambda machine, frame, items: subscript_frame(frame, items),
    "to_dict": _to_dict,
    "rename": _rename,
    "drop": _drop,
    "assign": _assign,
    "apply": _apply,
    "groupby": _group_by,
    "reset_index": _reset_index,
    "append": lambda machine, frame, other, **_: concat([frame, other]),
    "pipe": spark.pass_to_function,
    "get": _get,
}
#: The methods of one row: a pandas series, Spark's ``Row``, or the dict that Glue's ``Map`` hands to its function.
RECORD_METHODS: dict[str, Handler] = {
    "get": _get,
    "pop": _get,
    "asDict": _as_dict,
    "to_dict": _as_dict,
    "copy": spark.keep_columns,
    "items": _items,
    "keys": _keys,
}
