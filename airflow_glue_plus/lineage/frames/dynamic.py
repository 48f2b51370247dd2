"""What Glue's transforms do to the columns of a DynamicFrame.

``ApplyMapping.apply(frame, [("customer.id", "string", "customer", "long")])`` gives a frame with the one column
``customer``. Its origin is ``customer.id``, as a transformation, since the type changes.

Most transforms have two spellings, ``frame.apply_mapping(...)`` and ``ApplyMapping.apply(frame, ...)``, which are in
``METHODS`` and ``TRANSFORMS``. A transform that gives several frames returns a dict, for a ``DynamicFrameCollection``.
"""

from __future__ import annotations

from dataclasses import replace

from airflow_glue_plus.lineage.frames import spark
from airflow_glue_plus.lineage.io.actions import write_rows
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.sql.scripts import sql_expression
from airflow_glue_plus.lineage.values.columns import names_in, rows_of
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame, FrameColumn, split_name
from airflow_glue_plus.lineage.values.holes import hole, is_known_text
from airflow_glue_plus.lineage.values.kinds import Handler, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import dict_key, elements
from airflow_glue_plus.lineage.values.origins import IDENTITY, TRANSFORMATION, derived
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import data_in
from airflow_glue_plus.lineage.values.unnamed import UnnamedColumns

_QUALITY_COLUMNS = (
    "DataQualityRulesPass",
    "DataQualityRulesFail",
    "DataQualityRulesSkip",
    "DataQualityEvaluationResult",
)


def _unquoted(path: str) -> str:
    """Return a field's path without the backticks that Glue needs around a name with a dot."""
    return ".".join(split_name(path))


def _apply_mapping(machine: Machine, frame: Frame, mappings: Value, *_: Value, **__: Value) -> Frame:
    columns: list[FrameColumn] = []
    unnamed: tuple[UnnamedColumns, ...] = ()
    for mapping in elements(mappings):
        if not isinstance(mapping, tuple | list) or len(mapping) < 2:
            return replace(frame.untraced(), columns=tuple(columns))
        if len(mapping) == 4:
            source, source_type, target, target_type = mapping
            derivation = IDENTITY if source_type == target_type else TRANSFORMATION
        else:
            source, target = mapping[0], mapping[1]
            derivation = IDENTITY
        if is_known_text(source) and is_known_text(target):
            origins = derived(frame.lookup(split_name(source)), derivation)
            columns.append(FrameColumn(_unquoted(target), origins))
        else:
            unnamed = frame.untraced().unnamed
    return replace(frame, columns=tuple(columns), unnamed=unnamed, aliases={})


def _select_fields(machine: Machine, frame: Frame, paths: Value, *_: Value, **__: Value) -> Frame:
    """Select top-level columns. Unlike in Spark, ``customer.id`` stays inside a column ``customer``."""
    names = []
    for path in [paths] if isinstance(paths, str) else elements(paths):
        if is_known_text(path):
            names.append(f"`{split_name(path)[0]}`")
        else:
            names.append(as_text(path))
    return spark.select(machine, frame, *dict.fromkeys(names))


def _drop_fields(machine: Machine, frame: Frame, paths: Value, *_: Value, **__: Value) -> Frame:
    return frame.without(map(_unquoted, names_in(paths)))


def _rename_field(machine: Machine, frame: Frame, /, *args: Value, **kwargs: Value) -> Frame:
    # The method and the transform spell their keywords differently.
    by_keyword = [kwargs[name] for name in ("old_name", "oldName", "new_name", "newName") if name in kwargs]
    old, new = [*args, *by_keyword][:2]
    if is_known_text(new):
        new = _unquoted(new)
    if is_known_text(old):
        is_inside_struct = len(split_name(old)) > 1 and old.lower() not in frame.by_key
        if is_inside_struct and is_known_text(new):
            return frame.with_column(new, frame.lookup(split_name(old)))
        old = _unquoted(old)
    return spark.rename_column(machine, frame, old, new)


def _join(machine: Machine, frame: Frame, frame2: Value, keys1: Value, keys2: Value, *_: Value, **__: Value) -> Frame:
    left = spark.mention_columns(machine, frame, keys1)
    right = spark.mention_columns(machine, rows_of(frame2), keys2)
    return left.join(right)


def _join_method(
    machine: Machine, frame: Frame, paths1: Value, paths2: Value, frame2: Value, *_: Value, **__: Value
) -> Frame:
    return _join(machine, frame, frame2, paths1, paths2)


def _union(machine: Machine, frame: Frame, frame2: Value, *_: Value, **__: Value) -> Frame:
    return spark.union_by_name(machine, frame, frame2)


def _merge(machine: Machine, frame: Frame, stage_dynamic_frame: Value, *_: Value, **__: Value) -> Frame:
    return spark.union_by_name(machine, frame, stage_dynamic_frame)


def _resolve_choice(machine: Machine, frame: Frame, specs: Value = None, *_: Value, **__: Value) -> Frame:
    if not isinstance(specs, list):
        return frame
    return spark.mention_columns(machine, frame, [spec[0] for spec in specs if isinstance(spec, tuple)])


def _map(machine: Machine, frame: Frame, f: Value, *_: Value, **__: Value) -> Frame:
    mapped = machine.call(f, [spark.one_dict(frame)])
    return replace(rows_of(mapped).depending_on(frame), flavor="dynamic")


def _filter(machine: Machine, frame: Frame, f: Value, *_: Value, **__: Value) -> Frame:
    machine.call(f, [spark.one_dict(frame)])  # It shows which columns exist.
    return frame


def _unbox(machine: Machine, frame: Frame, path: Value, *_: Value, **__: Value) -> Frame:
    return spark.mention_columns(machine, frame, path)


def _spigot(machine: Machine, frame: Frame, path: Value, *_: Value, **__: Value) -> Frame:
    """Record that a sample of the rows is written to the path."""
    write_rows(machine, {"path": path, "platform": "s3"}, frame)
    return frame


def _relationalize(
    machine: Machine, frame: Frame, staging_path: Value = None, name: Value = "roottable", *_: Value, **__: Value
) -> dict[str, Frame]:
    """Return the root table, and one frame that stands for the tables of all arrays, whose names the data decides."""
    array_table = frame.with_column("id", frozenset()).with_column("index", frozenset())
    return {as_text(name): frame, hole("the tables that relationalize makes"): array_table}


def _relationalize_method(
    machine: Machine, frame: Frame, root_table_name: Value, *_: Value, **__: Value
) -> dict[str, Frame]:
    return _relationalize(machine, frame, name=root_table_name)


def _split_fields(
    machine: Machine,
    frame: Frame,
    paths: Value,
    name1: Value = "frame1",
    name2: Value = "frame2",
    *_: Value,
    **__: Value,
) -> dict[str, Frame]:
    return {as_text(name1): _select_fields(machine, frame, paths), as_text(name2): _drop_fields(machine, frame, paths)}


def _split_rows(
    machine: Machine,
    frame: Frame,
    comparison_dict: Value,
    name1: Value = "frame1",
    name2: Value = "frame2",
    *_: Value,
    **__: Value,
) -> dict[str, Frame]:
    return {as_text(name1): frame, as_text(name2): frame}


def select_from_collection(collection: dict[Value, Value], key: Value) -> Value:
    """Return one frame of a ``DynamicFrameCollection``. If the key is not known to be in it, any of them."""
    return collection.get(dict_key(key)) or data_in([collection]) or Unknown()


def quality_outcomes(machine: Machine, frame: Frame, /, *_: Value, **__: Value) -> dict[str, Frame]:
    """Return the collection that ``EvaluateDataQuality().process_rows`` gives."""
    row_outcomes = frame
    for name in _QUALITY_COLUMNS:
        row_outcomes = row_outcomes.with_column(name, frozenset())
    return {"ruleOutcomes": frame.untraced(), "rowLevelOutcomes": row_outcomes, "originalData": frame}


def unchanged(machine: Machine, frame: Frame, /, *_: Value, **__: Value) -> Frame:
    return frame


def _with_computed_column(frame: Frame, name: Value, *operands: Value) -> Frame:
    """Return the frame with a column that is computed from others, which are given by name or as expressions."""
    columns = []
    for operand in operands:
        if not isinstance(operand, ColumnExpression):
            operand = ColumnExpression.named(as_text(operand))
        columns.append(operand)
    return frame.with_column(as_text(name), frame.resolve(ColumnExpression.combining(columns)))


def _fill_missing_values(
    machine: Machine, frame: Frame, missing_values_column: Value, output_column: Value = None, **_: Value
) -> Frame:
    name = output_column or f"{as_text(missing_values_column)}_filled"
    return _with_computed_column(frame, name, missing_values_column)


def _studio_convert(
    machine: Machine, frame: Frame, colName: Value, *_: Value, newColName: Value = None, **__: Value
) -> Frame:
    return _with_computed_column(frame, newColName or colName, colName)


def _studio_generate(machine: Machine, frame: Frame, colName: Value = "timestamp", **_: Value) -> Frame:
    return _with_computed_column(frame, colName)


def _studio_derive(machine: Machine, frame: Frame, colName: Value, expr: Value) -> Frame:
    return _with_computed_column(frame, colName, sql_expression(machine, as_text(expr)))


def _studio_concat(machine: Machine, frame: Frame, colName: Value, colList: Value, **_: Value) -> Frame:
    return _with_computed_column(frame, colName, *elements(colList))


_KEEP_COLUMNS = words(
    "unnest unnest_ddb_json simplify_ddb_json dropNulls recomputeSchema with_frame_schema gs_flatten "
    "gs_null_rows gs_repartition repartition coalesce withName"
)

#: Scala spells them in camel case. Those that start with "gs_" are what Glue Studio's own transforms add.
METHODS: dict[str, Handler] = {
    **dict.fromkeys(_KEEP_COLUMNS, unchanged),
    **dict.fromkeys(("apply_mapping", "applyMapping"), _apply_mapping),
    **dict.fromkeys(("select_fields", "selectFields"), _select_fields),
    **dict.fromkeys(("drop_fields", "dropFields"), _drop_fields),
    **dict.fromkeys(("rename_field", "renameField"), _rename_field),
    **dict.fromkeys(words("gs_to_timestamp gs_format_timestamp gs_explode gs_split gs_parse_json"), _studio_convert),
    **dict.fromkeys(("gs_now", "gs_uuid", "gs_sequence_id"), _studio_generate),
    "gs_derived": _studio_derive,
    "gs_concat": _studio_concat,
    "resolveChoice": _resolve_choice,
    "map": _map,
    "filter": _filter,
    "unbox": _unbox,
    "spigot": _spigot,
    "join": _join_method,
    "union": spark.union_by_name,
    "mergeDynamicFrame": _merge,
    "relationalize": _relationalize_method,
    "split_fields": _split_fields,
    "split_rows": _split_rows,
}
#: ``Name.apply(frame, ...)`` by name.
TRANSFORMS: dict[str, Handler] = {
    "ApplyMapping": _apply_mapping,
    "SelectFields": _select_fields,
    "DropFields": _drop_fields,
    "RenameField": _rename_field,
    "Join": _join,
    "ResolveChoice": _resolve_choice,
    "Map": _map,
    "Filter": _filter,
    "Unbox": _unbox,
    "Spigot": _spigot,
    "SplitFields": _split_fields,
    "SplitRows": _split_rows,
    "Union": _union,
    "Relationalize": _relationalize,
    "FillMissingValues": _fill_missing_values,
    **dict.fromkeys(("DropNullFields", "UnnestFrame", "Coalesce", "Repartition", "FindMatches"), unchanged),
}
