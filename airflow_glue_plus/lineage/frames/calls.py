"""Finds the handler for an attribute or method of a frame, and for the library functions that take or make one.

For a Spark frame, ``df.select`` is a method with a handler, and ``df.amount`` is a column. ``df.write`` is an
``Unknown`` that holds the frame, whose methods are matched against the idioms in ``io``.
"""

from __future__ import annotations

from dataclasses import replace

from airflow_glue_plus.lineage.frames import dynamic, pandas, rdd, spark
from airflow_glue_plus.lineage.frames.functions import call_spark_function, follow_for_each_value, struct_type
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.columns import assign_columns, column_of, field_names, rows_of
from airflow_glue_plus.lineage.values.frame import Flavor, Frame
from airflow_glue_plus.lineage.values.holes import DATA
from airflow_glue_plus.lineage.values.kinds import WRONG_USE, Builtin, Handler, Instance, Method, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import entries_of
from airflow_glue_plus.lineage.values.text import as_text

#: Scripts mix up DataFrames and DynamicFrames, so each has the other's methods where it has none of that name.
_METHODS_BY_FLAVOR: dict[Flavor, dict[str, Handler]] = {
    "spark": dynamic.METHODS | spark.METHODS,
    "dynamic": spark.METHODS | dynamic.METHODS,
    "pandas": pandas.METHODS,
    "rdd": rdd.METHODS,
    "record": pandas.RECORD_METHODS,
    "dict": pandas.RECORD_METHODS,
}
#: A name of several words, such as ``withColumn`` or ``drop_fields``, is taken to belong to frames alone.
_ONLY_OF_FRAMES = frozenset(name for name in _METHODS_BY_FLAVOR["spark"] if not name.islower() or "_" in name)
#: Frame methods that strings, RDDs and dicts have too.
_ALSO_OF_OTHER_DATA = words("foreach foreachPartition replace map join filter transform sort")
_NOT_COLUMNS = words("write writeStream schema dtypes stat sparkSession sql_ctx glue_ctx isStreaming")
_NOT_PANDAS_COLUMNS = words("empty shape values index dtypes size T")
#: The keywords under which the library functions take their frame.
_FRAME_KEYWORDS = ("frame", "frame1", "dataframe", "data", "df", "left", "dataFrame")
_COLUMNS_PER_STEP = 10


def frame_attribute(machine: Machine, frame: Frame, name: str, called: bool) -> Value:
    """Return ``frame.name``."""
    if frame.flavor == "polars":
        return _polars_attribute(frame, name)
    if called and name in _METHODS_BY_FLAVOR[frame.flavor]:
        return Method(frame, name)
    if name == "columns":
        return spark.column_names(frame)
    if name == "rdd":
        return replace(frame, flavor="rdd")
    if name == "na":
        return spark.null_functions(machine, frame)
    if name in ("loc", "iloc"):
        return frame
    if called and frame.flavor == "dynamic":  # Its write() has an idiom under this name.
        return Unknown(DATA, ("DynamicFrame", name), frame)
    not_columns = _NOT_PANDAS_COLUMNS if frame.flavor == "pandas" else _NOT_COLUMNS
    if called or name in not_columns:
        return Unknown(DATA, ("frame", name), frame)
    return column_of(frame, name)


def _polars_attribute(frame: Frame, name: str) -> Value:
    """Follow Polars at table level: a method either writes the frame, or gives one that has its inputs."""
    if name.startswith(("write_", "sink_", "to_")):
        return Unknown(DATA, ("frame", name), frame)
    return Builtin(lambda args, _: frame.depending_on(rows_of(args)).untraced())


def shows_a_frame(value: Unknown, method: str) -> bool:
    """Tell whether calling this method shows an unknown value to be a frame, as ``withColumn`` does."""
    if method in _ONLY_OF_FRAMES:
        return True
    return bool(value.data) and method in _METHODS_BY_FLAVOR["spark"] and method not in _ALSO_OF_OTHER_DATA


def call_frame_method(machine: Machine, frame: Frame, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    return _call_handler(machine, _METHODS_BY_FLAVOR[frame.flavor][name], frame, args, kwargs)


def _call_handler(
    machine: Machine, handler: Handler, frame: Frame, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    machine.spend(len(frame.columns) // _COLUMNS_PER_STEP)
    machine.fallible_calls += 1  # A column may be missing.
    try:
        return handler(machine, frame, *args, **kwargs)
    except WRONG_USE:  # Called in a way that the real method would not take, or that is not modelled.
        return frame.depending_on(rows_of([*args, *kwargs.values()])).untraced()


def call_frame_function(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Return the result of a function of Spark, Glue or pandas that moves no data in or out, or ``NotImplemented``."""
    name = callee.name
    owner = callee.path[-2] if len(callee.path) > 1 else ""
    qualified_name = f"{owner}.{name}"
    if handler := _TAKE_A_FRAME.get(qualified_name) or _TAKE_A_FRAME.get(name):
        return _call_with_frame(machine, name, handler, args, dict(kwargs))
    if qualified_name == "pandas.concat":
        return pandas.concat(_first_argument(args, kwargs, "objs"), kwargs.get("axis"))
    if qualified_name == "SelectFromCollection.apply":
        given = [*args, *(kwargs[keyword] for keyword in ("dfc", "key") if keyword in kwargs)]
        collection, key = [*given, None, None][:2]
        return dynamic.select_from_collection(entries_of(collection), key)
    if name == "DynamicFrameCollection":
        return entries_of(_first_argument(args, kwargs, "dynamic_frames"))
    if name == "Row":
        return dict(kwargs) if kwargs else tuple(args)
    if qualified_name == "udf.register":
        follow_for_each_value(machine, [*args, *kwargs.values()])  # Any SQL may call it.
        return call_spark_function(machine, "udf", [], {})
    if name == "StructType":
        return struct_type(*args, *kwargs.values())
    if name == "StructField":
        return Instance({"name": _first_argument(args, kwargs, "name")})
    if qualified_name in ("catalog.dropTempView", "catalog.dropGlobalTempView") and args:
        spark.register_view(machine, None, args[0])
        return None
    if qualified_name == "catalog.setCurrentDatabase" and args:
        machine.store(machine.session, "database", machine.map_choices(as_text, args[0]))
        return None
    if owner == "DataFrame" and name in spark.METHODS and args:  # reduce(DataFrame.union, frames)
        return call_frame_method(machine, replace(rows_of(args[0]), flavor="spark"), name, args[1:], kwargs)
    if owner == "Window" or callee.path[:3] == ("pyspark", "sql", "functions"):
        return call_spark_function(machine, name, args, kwargs)
    return NotImplemented


def _first_argument(args: list[Value], kwargs: dict[str, Value], keyword: str) -> Value:
    return args[0] if args else kwargs.get(keyword)


def _call_with_frame(
    machine: Machine, name: str, handler: Handler, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    """Call a handler with the rows in the first argument as its frame. That argument is taken out of ``kwargs``."""
    keywords = [keyword for keyword in _FRAME_KEYWORDS if keyword in kwargs]
    if args:
        rows = args[0]
    elif keywords:
        rows = kwargs.pop(keywords[0])
    else:
        rows = None
    if name == "DataFrame" and isinstance(rows, dict):  # pd.DataFrame({"id": ...})
        return assign_columns(Frame(flavor="pandas"), rows)
    is_empty = rows is None or (isinstance(rows, list) and not rows)
    frame = Frame() if is_empty else rows_of(rows)
    return _call_handler(machine, handler, frame, args[1:], kwargs)


def _create_data_frame(machine: Machine, frame: Frame, schema: Value = None, *_: Value, **kwargs: Value) -> Frame:
    """Give rows the names of a schema. They go by position, unless the rows have names of their own."""
    names = field_names(schema or kwargs.get("columns"))
    has_own_names = frame.unnamed and frame.flavor != "spark"
    if has_own_names or all(name.lower() in frame.by_key for name in names):
        return frame
    return frame.renamed_by_position(names)


def _giving(flavor: Flavor, handler: Handler = dynamic.unchanged) -> Handler:
    """Return a handler that does the same as this one, and gives a frame of this flavor."""

    def convert(machine: Machine, frame: Frame, /, *args: Value, **kwargs: Value) -> Value:
        result = handler(machine, frame, *args, **kwargs)
        return replace(result, flavor=flavor) if isinstance(result, Frame) else result

    return convert


def _for_each_batch(machine: Machine, frame: Frame, batch_function: Value, *_: Value, **__: Value) -> None:
    machine.call(batch_function, [replace(frame, flavor="spark"), Unknown("the batch number")])


#: Library functions whose first argument is a frame, by the last one or two parts of their name.
_TAKE_A_FRAME: dict[str, Handler] = {
    **{f"{name}.apply": _giving("dynamic", handler) for name, handler in dynamic.TRANSFORMS.items()},
    **dict.fromkeys(("fromDF", "DynamicFrame"), _giving("dynamic")),
    **dict.fromkeys(("process_rows", "processRows"), dynamic.quality_outcomes),
    "pandas.DataFrame": _giving("pandas", _create_data_frame),
    "pandas.json_normalize": _giving("pandas", _create_data_frame),
    "Table.from_pandas": _giving("pandas", _create_data_frame),
    "createDataFrame": _giving("spark", _create_data_frame),
    "forEachBatch": _for_each_batch,
    "add_ingestion_time_columns": _giving("spark"),
    "registerDataFrameAsTable": lambda machine, frame, tableName: spark.register_view(machine, frame, tableName),
    "pandas.merge": pandas.merge,
    "pandas.melt": pandas.METHODS["melt"],
    "pandas.pivot_table": pandas.METHODS["pivot_table"],
}
