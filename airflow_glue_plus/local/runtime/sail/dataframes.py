"""The methods of a DataFrame that Sail lacks, or carries out otherwise than Spark."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.connect import plan
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.session import SparkSession

from ..data import frames, types
from ..hooks import Given, Native, hook
from ..internals import classic, connect
from ..internals.connect import ConnectFrame
from ..run import needs_spark
from . import file_names
from .rdd import Rdd

_CACHED_SCHEMA = "_glue_plus_schema"
_RANDOM = "(uuid|randn?|random|monotonically_increasing_id)"
_CHANGES_EACH_TIME = re.compile(rf'function_name: "{_RANDOM}"|\b{_RANDOM}\(', re.IGNORECASE)


def install() -> None:
    declared = DataFrame.schema.fget  # type: ignore[attr-defined]
    replacements = {
        "approxQuantile": _quantiles,
        "checkpoint": lambda frame, eager=True: frame.cache(),
        "columns": property(lambda frame: declared(frame).names),
        "crosstab": _crosstab,
        "foreach": lambda frame, f: frame.rdd.foreach(f),
        "foreachPartition": lambda frame, f: frame.rdd.foreachPartition(f),
        "localCheckpoint": lambda frame, eager=True: frame.cache(),
        "rdd": property(Rdd.of_frame),
        "schema": property(lambda frame: _schema(frame, declared)),
        "toJSON": _to_json,
    }
    for name, value in replacements.items():
        setattr(DataFrame, name, value)
    hook(DataFrame, "count", lambda _frame, _given, native: int(native()))  # numpy's, which JSON refuses
    hook(DataFrame, "fillna", _fillna)
    hook(DataFrame, "withColumnRenamed", lambda frame, given, _: _rename(frame, {given["existing"]: given["new"]}))
    hook(DataFrame, "withColumnsRenamed", lambda frame, given, _: _rename(frame, given["colsMap"]))
    hook(SparkSession, "createDataFrame", _create_data_frame)
    for name in ("dropDuplicates", "drop_duplicates"):
        hook(DataFrame, name, _drop_duplicates)
    for name in ("cache", "persist"):
        hook(DataFrame, name, _cache)
    file_names.install()


def _schema(frame: ConnectFrame, declared: Callable[[ConnectFrame], T.StructType]) -> T.StructType:
    """Sail declares a CASE or a union to have its first branch's type. Only a result has the type that fits all."""
    attributes: dict[str, Any] = frame.__dict__
    if _CACHED_SCHEMA not in attributes:
        schema = declared(frame)
        actual = schema
        if schema.fields:
            _, actual = connect.compute(frame.limit(0))
        attributes[_CACHED_SCHEMA] = [
            T.StructField(field.name, computed.dataType, field.nullable, field.metadata)
            for field, computed in zip(schema, actual, strict=True)
        ]
    return T.StructType(list(attributes[_CACHED_SCHEMA]))


def _to_json(frame: ConnectFrame, use_unicode: bool = True) -> Rdd:
    rows: Rdd = frame.select(F.to_json(F.struct("*"))).rdd
    return rows.map(lambda row: row[0])


def _cache(frame: ConnectFrame, _given: Given, _native: Native) -> ConnectFrame:
    """Sail caches nothing, which shows when a column would come out differently the next time."""
    if _CHANGES_EACH_TIME.search(str(connect.to_proto(frame))):
        connect.replace_plan(frame, types.computed(frame))
    return frame


def _drop_duplicates(frame: ConnectFrame, given: Given, native: Native) -> ConnectFrame:
    """Straight after a sort, Spark on one machine keeps each key's first row, and scripts count on it."""
    node = connect.plan_of(frame)
    if not given.get("subset") or not isinstance(node, plan.Sort):
        return native()
    keys = [frames.column(name) for name in given["subset"]]
    order: Any = node.columns
    rank = F.row_number().over(Window.partitionBy(*keys).orderBy(*order))
    return frame.withColumn("#", rank).where(frames.column("#") == 1).drop("#")


def _crosstab(*_: Any, **__: Any) -> None:
    raise needs_spark("crosstab")  # Sail's leaves out the nulls


def _fillna(frame: ConnectFrame, given: Given, native: Native) -> ConnectFrame:
    """In a dict, Spark casts each value to its column's type, where Sail passes over those of another type."""
    if not isinstance(given["value"], dict):
        return native()
    filled = {}
    for written, value in given["value"].items():
        name = written.strip("`")
        column = frames.column(name)
        [field] = frame.select(column).schema
        nan_as_null = column
        if field.dataType in (T.DoubleType(), T.FloatType()):
            nan_as_null = F.when(~F.isnan(column), column)
        filled[name.lower()] = F.when(nan_as_null.isNull(), F.lit(value).cast(field.dataType)).otherwise(column)
    return frame.withColumns({name: filled[name.lower()] for name in frame.columns if name.lower() in filled})


def _rename(frame: ConnectFrame, names: dict[str, str]) -> Any:
    """Sail renames nothing unless the letter case matches."""
    for old, new in names.items():
        for name in {name for name in frame.columns if name.lower() == old.lower()}:
            frame = frame.withColumnRenamed(name, new)
    return frame


def _quantiles(frame: ConnectFrame, col: Any, probabilities: list[float], relativeError: float) -> list[Any]:
    """Return the exact quantiles of a column, or a list of them for each of several columns."""
    if not isinstance(col, str):
        return [_quantiles(frame, name, probabilities, relativeError) for name in col]
    found = frames.to_arrow(frame.select(F.col(col).cast("double"))).column(0).drop_null().to_pylist()
    values = sorted(value for value in found if not math.isnan(value))
    if not values:
        return []
    ranks = [max(math.ceil(probability * len(values)), 1) for probability in probabilities]
    return [values[rank - 1] for rank in ranks]


def _create_data_frame(spark: SparkSession, given: Given, native: Native) -> ConnectFrame:
    """Take an RDD, and check rows against the schema: Sail would cut 1.5 down to fit an int, which Spark refuses."""
    data = given["data"]
    schema = given.get("schema")
    rows = data.collect() if isinstance(data, Rdd) else data
    struct = schema
    if isinstance(schema, str) and re.search(r"\w[`\s:]+\w", schema):  # names and types, and not one type alone
        struct = types.parse_schema(schema)
    if isinstance(struct, T.StructType) and isinstance(rows, list):
        verify = classic.row_verifier(struct)
        for row in rows:
            verify(row)
    if isinstance(data, Rdd):
        return spark.createDataFrame(rows, schema)
    return native()
