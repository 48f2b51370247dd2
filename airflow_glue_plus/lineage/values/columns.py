"""Goes between a script's plain values and frames or columns: subscripts, assignments, lists of names, schemas.

``df["net"] = df["gross"] / 1.2`` is a ``subscript_frame`` that gives a column expression, and then an
``assign_column`` that gives a new frame. The same code serves Spark, pandas, and one record in Glue's ``Map``.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from airflow_glue_plus.lineage.values.frame import (
    Affixed,
    ColumnExpression,
    Frame,
    FrameColumn,
    NameReference,
    split_name,
)
from airflow_glue_plus.lineage.values.holes import OWN_COLUMNS, UNDERSCORED_COLUMNS, has_hole, hole, is_known_text
from airflow_glue_plus.lineage.values.kinds import Choice, Instance, Items, Unknown, Value, is_loose
from airflow_glue_plus.lineage.values.origins import IDENTITY, RESPELLED, field_origins
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import data_in, leaves, unknown_from

#: Of a list of records, only so many are looked at.
_MAX_RECORDS = 100
_CHANGES_OF_CASE = {"lower": str.lower, "casefold": str.lower, "upper": str.upper}


def column_of(frame: Frame, name: str) -> ColumnExpression:
    """Return ``frame[name]``. Only Spark takes a dot for the way into a struct."""
    if name == "*":
        return ColumnExpression("*", star=frame)
    parts = split_name(name) if frame.flavor == "spark" else (name,)
    return ColumnExpression(parts[-1], origins=frame.lookup(parts))


def field_of(struct: ColumnExpression, name: str) -> ColumnExpression:
    """Return ``struct[name]``. A field of a computed struct may come from any of its operands."""
    references = set()
    for reference in struct.references:
        if reference.derivation == IDENTITY:
            reference = NameReference((*reference.parts, name))
        references.add(reference)
    return ColumnExpression(name, frozenset(references), field_origins(struct.origins, [name]))


def subscript_column(column: ColumnExpression, key: Value) -> ColumnExpression:
    """Return ``column[key]``: a struct's field, or an item of an array."""
    if is_known_text(key):
        return field_of(column, key)
    return ColumnExpression.combining([column])


def subscript_frame(frame: Frame, key: Value) -> Value:
    """Return ``frame[key]``: a column for a name or position, and a frame for a list of names or a condition."""
    if isinstance(key, tuple) and len(key) == 2 and frame.flavor == "pandas":  # df.loc[rows, columns]
        key = key[1]
    if is_known_text(key):
        return column_of(frame, key)
    if isinstance(key, list | tuple):
        return _select_names(frame, key)
    if isinstance(key, ColumnExpression | slice):
        return frame
    if isinstance(key, str):
        return ColumnExpression.named(key)
    if isinstance(key, int) and not frame.unnamed and 0 <= key < len(frame.columns):
        column = frame.columns[key]
        return ColumnExpression(column.name, origins=column.origins)
    if frame.flavor == "dict" and isinstance(key, Unknown) and key.reason == OWN_COLUMNS:
        return ColumnExpression("*", star=frame.without(column.name for column in frame.known_columns()))
    if frame.flavor in ("record", "dict"):
        return unknown_from(frame)
    return ColumnExpression()


def _select_names(frame: Frame, names: Sequence[Value]) -> Frame:
    selected = frame.select(column_of(frame, name) for name in names if is_known_text(name))
    if all(map(is_known_text, names)) or not frame.unnamed:
        return selected
    # The unknown names may come from frame.columns. Whichever columns they choose keep their names.
    others = frame.without(selected.by_key)
    return replace(selected, columns=selected.columns + others.columns, unnamed=others.unnamed)


def respelled(frame: Frame, new_name: Value) -> Frame:
    """Return the frame after a loop gave each column a name made from its own, such as ``"src_" + name.lower()``."""
    if not frame.unnamed:
        return frame
    text = as_text(new_name)
    case = _case_after(new_name)
    named = [FrameColumn(case(name), origins) for name, origins in frame.known_columns()]
    if text == hole(OWN_COLUMNS):
        return frame if case is str else replace(frame, columns=tuple(named))
    if text == hole(UNDERSCORED_COLUMNS):
        # It is not known which characters were replaced, so only a name of letters, digits and "_" is sure to stay.
        gone = frame.without(column.name for column in named if not re.fullmatch(r"\w+", column.name))
        kept = tuple(column for column in named if gone.may_have(column.name.lower()))
        return replace(gone, columns=kept, unnamed=tuple(replace(side, underscored=True) for side in gone.unnamed))
    unknown = frame.untraced(RESPELLED)
    prefix, own_name, suffix = text.partition(hole(OWN_COLUMNS))
    if not own_name or has_hole(prefix + suffix):
        return unknown
    columns = tuple(FrameColumn(prefix + name + suffix, origins) for name, origins in named)
    return replace(unknown, columns=columns, affixed=(Affixed(prefix, suffix, frame),))


def _case_after(new_name: Value) -> Callable[[str], str]:
    """Return the change of case that was last made to an unknown name, or else ``str``."""
    methods = new_name.path if isinstance(new_name, Unknown) else ()
    for method in reversed(methods):
        if method in _CHANGES_OF_CASE:
            return _CHANGES_OF_CASE[method]
    return str


def record_items(record: Frame) -> Items:
    """Return ``record.items()``. One pair with an unknown name stands for the columns that can't be listed."""
    known = record.known_columns()
    items = Items((name, ColumnExpression(name, origins=origins)) for name, origins in known)
    if record.unnamed:
        others = record.without(column.name for column in known)
        items.append((Unknown(OWN_COLUMNS), ColumnExpression("*", star=others)))
    return items


def renamed_in_order(frame: Frame, names: Sequence[Value]) -> Frame:
    """Return ``frame.toDF(*names)``. One unknown name stands for a list that was made from ``frame.columns``."""
    if all(map(is_known_text, names)):
        return frame.renamed_by_position(names)
    if frame.unnamed and len(names) == 1:
        return respelled(frame, names[0])
    return frame.untraced(RESPELLED)


def assign_column(frame: Frame, key: Value, value: Value) -> Frame:
    """Return the frame after ``frame[key] = value``."""
    if key == "columns" and frame.flavor == "pandas":
        return renamed_in_order(frame, value if isinstance(value, list) else [value])
    if isinstance(key, tuple) and len(key) == 2 and is_known_text(key[1]):
        # df.loc[condition, "a"] = value changes some rows only, so the condition and the old value count too.
        condition, key = key
        value = [condition, value]
        if key.lower() in frame.by_key:
            value.append(column_of(frame, key))
    return assign_columns(frame, dict.fromkeys(leaves_of_text(key), value))


def leaves_of_text(value: Value) -> list[str]:
    """Return the known strings in a value, however it is nested."""
    return [leaf for leaf in leaves([value]) if is_known_text(leaf)]


def assign_columns(frame: Frame, values: Mapping[Value, Value]) -> Frame:
    """Return the frame with a column for each known name, computed from the columns that its value holds."""
    for name, value in values.items():
        if not is_known_text(name):
            continue
        if not isinstance(value, ColumnExpression):
            value = ColumnExpression.combining(_columns_among_leaves(value))
        origins = frame.resolve(value)
        inputs = frame.inputs | {origin.dataset for origin in origins}
        frame = replace(frame.with_column(name, origins), inputs=inputs)
    return frame


def _columns_among_leaves(value: Value, depth: int = 3) -> list[ColumnExpression]:
    return [leaf for leaf in leaves([value], depth) if isinstance(leaf, ColumnExpression)]


def as_frame(value: Value, depth: int = 3) -> Frame | None:
    """Return the rows in a frame, in a record that is built as a dict or tuple, or in a list of either."""
    if isinstance(value, dict) and _columns_among_leaves(value):
        return _record_of(value)
    if isinstance(value, tuple) and _columns_among_leaves(value):
        # Spark calls the items of a tuple _1, _2 and so on.
        return assign_columns(Frame(), {f"_{position}": item for position, item in enumerate(value, 1)})
    if isinstance(value, list | Choice) and depth:
        records = value[:_MAX_RECORDS] if isinstance(value, list) else value.values()
        return data_in([as_frame(record, depth - 1) for record in records])
    return data_in([value])


def _record_of(mapping: dict[Value, Value]) -> Frame:
    """Return the row that a dict is. An unknown key stands for the columns of a record that were copied in a loop."""
    frame = assign_columns(Frame(), mapping)
    for key, value in mapping.items():
        if is_known_text(key) or not isinstance(key, str):
            continue
        stars = [column.star for column in _columns_among_leaves(value) if column.star]
        others = respelled(stars[0], key) if stars else (data_in([value]) or frame).untraced()
        frame = frame.join(others.without(frame.by_key))
    return frame


def rows_of(value: Value) -> Frame:
    """Return a value that must be a frame as one, even if nothing is known of it."""
    return as_frame(value) or Frame.opaque()


def as_column(value: Value) -> ColumnExpression:
    """Return the column that is given by name or as an expression."""
    if isinstance(value, ColumnExpression):
        return value
    if isinstance(value, Choice):
        columns = [as_column(alternative) for alternative in value.values() if alternative is not None]
        return replace(ColumnExpression.combining(columns, IDENTITY), name=columns[0].name)
    return ColumnExpression.named(as_text(value))


def as_columns(values: Iterable[Value]) -> list[ColumnExpression]:
    """Return the columns that arguments give, singly or in lists."""
    return [as_column(item) for value in values for item in as_list(value)]


def as_list(value: Value) -> list[Value]:
    """Return the items of an argument that may be one value, a list, or a choice of lists."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Choice):
        lists = [alternative for alternative in value.values() if isinstance(alternative, list | tuple)]
        if lists:
            return [item for items in lists for item in items]
    return [value]


def expressions_in(values: Iterable[Value]) -> list[ColumnExpression]:
    """Return the column expressions among a call's arguments. Strings don't count."""
    found = []
    for value in values:
        for item in as_list(value):
            found += _columns_among_leaves(item, depth=2)
    return found


def names_in(*values: Value) -> list[str]:
    """Return the known column names among a call's arguments, which give them singly or in lists."""
    names = []
    for value in values:
        if isinstance(value, list):
            names += [item for item in value if is_known_text(item)]
        else:
            names += leaves_of_text(value)
    return names


def field_names(schema: Value) -> list[str]:
    """Return the column names of a ``StructType``, a list, or text such as ``"id int"``. Empty unless all are known."""
    if is_known_text(schema):
        return _names_in_ddl(schema)
    fields = schema.names.get("fields") if isinstance(schema, Instance) else schema
    if not isinstance(fields, list | tuple) or is_loose(fields):
        return []
    names: list[Value] = [item.names.get("name") if isinstance(item, Instance) else item for item in fields]
    return names if all(map(is_known_text, names)) else []


def _names_in_ddl(ddl: str) -> list[str]:
    # The commas in decimal(9,2) and struct<a:int,b:int> separate no columns. Brackets go from the inside out.
    removed = 1
    while removed:
        ddl, removed = re.subn(r"<[^<>]*>|\([^()]*\)", "", ddl)
    return [quoted or plain for quoted, plain in re.findall(r"(?:^|,)\s*(?:`([^`]+)`|(\w+))", ddl)]
